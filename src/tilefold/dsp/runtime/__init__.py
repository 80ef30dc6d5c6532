"""Run a DSP program: a process for each core, all served by this one."""
