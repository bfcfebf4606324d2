"""The inner loops of fitting, which numba compiles. An edit here costs a minute of compiling."""
