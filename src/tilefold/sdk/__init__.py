"""Build and run C and C++ programs: headers, thin C libraries and the toolchain."""
