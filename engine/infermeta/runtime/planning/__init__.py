"""From a program to a plan: views in place of copies, fused kernels, and a place for every buffer."""
