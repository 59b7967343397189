"""Reads a rule file: its schema, and its expressions as trees."""
