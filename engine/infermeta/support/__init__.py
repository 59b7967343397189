"""What every layer needs: errors, dtypes, files, the disk cache and progress bars."""
