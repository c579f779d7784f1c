"""The compiled loops, and the only package that imports numba.

Kernels allocate nothing and check no bounds: callers validate the input and pass in the buffers.
"""
