"""Runs the expressions of a rule."""
