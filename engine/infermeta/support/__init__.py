"""What every layer needs: errors, dtypes, files, the disk cache and progress bars."""

import time

# Before any other module of ours is read. A source that has changed since may not be the one that runs.
IMPORTED_AT_NS = time.time_ns()
