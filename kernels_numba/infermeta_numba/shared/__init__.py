"""What the kernels of all devices have in common."""
