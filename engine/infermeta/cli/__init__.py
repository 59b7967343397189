"""Arguments and rendering of the commands."""
