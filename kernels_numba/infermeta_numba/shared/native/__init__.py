"""Machine code for the host: numba compiles it once, and it is loaded from the disk cache from then on."""
