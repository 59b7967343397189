"""Times a program's launches one by one.

The program stops for the host after each, which takes longer than a small launch. So it then stops again with nothing
done, and that time is taken off.
"""

from collections import defaultdict
from time import perf_counter
from typing import NamedTuple


class Step(NamedTuple):
    """A launch or a call of a foreign kernel: its kind, and the nodes whose work it does."""

    kind: str
    nodes: tuple[str, ...]


class Stopwatch:
    """For one call at a time."""

    def __init__(self) -> None:
        self.seconds: dict[Step, float] = defaultdict(float)
        self._started = 0.0

    def lap(self, step: Step, factor: int) -> None:
        self.seconds[step] += factor * (perf_counter() - self._started)
        self._started = perf_counter()
