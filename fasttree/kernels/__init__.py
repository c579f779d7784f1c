"""The compiled loops, which are written for numba.

Kernels allocate nothing and check no bounds: callers validate the input and pass in the buffers.
"""
