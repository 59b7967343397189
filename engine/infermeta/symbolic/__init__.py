"""Dims, conditions on them, and three-valued decisions."""
