"""Reads the machine code of instrumented kernels, for `cutictoc check`."""
