"""Reads Paddle programs and their weights."""
