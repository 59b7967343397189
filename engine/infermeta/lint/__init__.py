"""Checks on the rules themselves, one file per check."""
