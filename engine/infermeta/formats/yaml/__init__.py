"""Reads graphs that are written in YAML."""
