"""The compiler settings, the cache, and the machine instructions that kernels use."""
