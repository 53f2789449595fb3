"""Gives probes to the kernels of Triton, Inductor, CuPy, Numba and CuTe DSL, and finds the code that they load.

A front end compiles and caches its kernels as it always does. While a profiler is open, a launch goes to a copy of
the kernel that was made from its PTX. No module here needs the native module, or imports a front end unasked.
"""
