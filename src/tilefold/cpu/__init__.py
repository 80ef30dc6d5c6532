"""The CPU engine. The modules here plan a call; `kernels` holds the code that runs it."""
