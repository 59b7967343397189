"""The intermediate form: typed ops on symbolic sizes, and the strategy that emits them from rules."""
