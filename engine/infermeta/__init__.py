"""Operator contracts written once as rules: static checking, execution and linting."""
