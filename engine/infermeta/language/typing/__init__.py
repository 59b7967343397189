"""Checks the types of a rule file before any of it runs."""
