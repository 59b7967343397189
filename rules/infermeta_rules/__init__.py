"""The shipped rule files: one folder per dialect, one YAML file per op family."""
