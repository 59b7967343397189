"""Gradients, from the grad and compute entries of the rules."""
