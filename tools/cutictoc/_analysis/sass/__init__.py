"""Reads the machine code of instrumented kernels, for `check`, `explain` and the report."""
