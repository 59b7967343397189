"""Finds what a change of rules breaks."""
