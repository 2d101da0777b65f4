"""The built-in games. Each module's functions are its `Dynamics`, in the part of Python that numba compiles."""
