"""Replays a segment's queue as a CUDA graph, when the very same one comes again.

A graph holds the sizes and the addresses of its call, so the queue's bytes are its key. The pool hands a loop the
same few sets of addresses again and again.
"""

import warnings
from itertools import islice
from weakref import finalize

from cuda.bindings import driver

from infermeta.support.errors import DeviceError
from infermeta_numba.gpu.commands import records_in
from infermeta_numba.gpu.context import PrimaryContext, checked
from infermeta_numba.gpu.launcher import Launcher

# Launching a graph costs about as much as launching a few kernels.
GRAPH_FROM = 4
MOST_GRAPHS = 16
# A capture costs far more than a plain run. So a graph makes way for another only once in so many of those.
RUNS_PER_REPLACEMENT = 256
_MOST_REMEMBERED = 64


class SegmentGraphs:
    """A finalizer may run at any moment, so it calls no driver, and leaves the graphs in `unused`."""

    def __init__(self, context: PrimaryContext, launcher: Launcher, unused: list[driver.CUgraphExec]) -> None:
        self._context, self._launcher = context, launcher
        # The least recently used comes first.
        self._graphs: dict[bytes, driver.CUgraphExec] = {}
        self._seen: set[int] = set()
        self._plain_runs, self._can_capture = 0, True
        # The length of a queue with too few records, which spares the next of that length their count.
        self._too_short = 0
        finalize(self, unused.extend, self._graphs.values())

    def run(self, queue: bytes) -> None:
        context = self._context
        with context:
            graph = None if len(queue) == self._too_short else self._graph_for(queue)
            if graph is None:
                self._launcher.launch(queue, context.stream)
            else:
                checked(driver.cuGraphLaunch(graph, context.stream))

    def _graph_for(self, queue: bytes) -> "driver.CUgraphExec | None":
        graph = self._graphs.pop(queue, None)
        if graph is None and self._is_due(queue):
            graph = self._captured(queue)
        if graph is not None:
            self._graphs[queue] = graph
        return graph

    def _is_due(self, queue: bytes) -> bool:
        """A queue is captured when it comes for the second time."""
        if len(list(islice(records_in(memoryview(queue).cast("q")), GRAPH_FROM))) < GRAPH_FROM:
            self._too_short = len(queue)
            return False
        self._plain_runs += 1
        if hash(queue) in self._seen:
            has_room = len(self._graphs) < MOST_GRAPHS or self._plain_runs >= RUNS_PER_REPLACEMENT
            return self._can_capture and has_room
        if len(self._seen) >= _MOST_REMEMBERED:
            self._seen.clear()
        self._seen.add(hash(queue))
        return False

    def _captured(self, queue: bytes) -> "driver.CUgraphExec | None":
        self._plain_runs = 0
        if len(self._graphs) >= MOST_GRAPHS:
            checked(driver.cuGraphExecDestroy(self._graphs.pop(next(iter(self._graphs)))))
        try:
            return self._capture(queue)
        except DeviceError as error:
            # Nothing ran. If the fault is not the capture's own, plain launches will meet it again.
            self._can_capture = False
            message = f"kernels are launched one by one, since no CUDA graph could be made of them: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
            return None

    def _capture(self, queue: bytes) -> driver.CUgraphExec:
        stream = self._context.capture_stream
        # Relaxed, since the garbage collector may have another library free its memory meanwhile.
        checked(
            driver.cuStreamBeginCapture(stream, driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED)
        )
        try:
            self._launcher.launch(queue, stream)
        finally:
            graph = checked(driver.cuStreamEndCapture(stream))
        try:
            return checked(driver.cuGraphInstantiate(graph, 0))
        finally:
            driver.cuGraphDestroy(graph)
