"""Holds the definitions of ops, helpers and dtype groups, and finds them by name."""
