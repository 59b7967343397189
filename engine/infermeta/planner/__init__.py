"""From a function to a plan for all sizes: views in place of copies, fused kernels, and a place for each buffer."""
