"""Replays a segment's queue as a CUDA graph.

A graph serves every queue with the same *outline*: the same kernels in order, and the same calls of cuBLAS, whose
nodes are its own and cannot be changed. A kernel's node is updated when its sizes or its addresses differ.
"""

import warnings
from collections import Counter
from contextlib import ExitStack
from itertools import islice
from weakref import finalize

import numpy as np
from cuda.bindings import driver

from infermeta.support.errors import DeviceError
from infermeta_numba.gpu.commands import PRODUCT, records_in
from infermeta_numba.gpu.context import PrimaryContext, checked
from infermeta_numba.gpu.launcher import Launcher

# Launching a graph costs about as much as launching a few kernels.
GRAPH_FROM = 4
MOST_GRAPHS = 16
# A capture costs far more than a plain run. So a graph makes way for another only once in so many of those.
RUNS_PER_REPLACEMENT = 256
_MOST_REMEMBERED = 64

# The graphs that this process has `captured` and `launched`, and the nodes that it has `updated`.
counts: Counter[str] = Counter()


class Graph:
    """The capture of a queue. The context must be current."""

    def __init__(self, queue: bytes, context: PrimaryContext, launcher: Launcher) -> None:
        self._queue, self._launcher = queue, launcher
        # Of each kernel, its node, its number and where its words start.
        self._kernels: list[tuple[driver.CUgraphNode, int, int]] = []
        # For each word, the kernel that it belongs to, or -1 if it is part of the outline.
        self._owners = np.full(len(queue) // 8, -1)
        with ExitStack() as undo:
            self._capture(context.capture_stream, undo)
            self._executable = context.with_room(lambda: checked(driver.cuGraphInstantiate(self._graph, 0)))
            undo.pop_all()
        self._outline = np.flatnonzero(self._owners < 0)
        self._outline_words = np.frombuffer(queue, np.int64)[self._outline]
        counts["captured"] += 1

    def _capture(self, stream: driver.CUstream, undo: ExitStack) -> None:
        # Relaxed, since the garbage collector may have another library free its memory meanwhile.
        mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_RELAXED
        checked(driver.cuStreamBeginCapture(stream, mode))
        try:
            self._launcher.load(self._queue)
            for number, start, end in records_in(memoryview(self._queue).cast("q")):
                self._launcher.launch(number, start, end, stream)
                if number != PRODUCT:
                    status, _, _, _, last_nodes, _, _ = driver.cuStreamGetCaptureInfo(stream)
                    checked((status,))
                    self._owners[start:end] = len(self._kernels)
                    self._kernels.append((driver.CUgraphNode(int(last_nodes[0])), number, start))
        finally:
            # It is kept, since updates name its nodes.
            self._graph = checked(driver.cuStreamEndCapture(stream))
            undo.callback(driver.cuGraphDestroy, self._graph)

    def serves(self, queue: bytes) -> bool:
        if len(queue) != len(self._queue):
            return False
        return queue == self._queue or np.array_equal(
            np.frombuffer(queue, np.int64)[self._outline], self._outline_words
        )

    def update(self, queue: bytes) -> None:
        """After an error the graph is of no more use."""
        if queue == self._queue:
            return
        changed = np.unique(
            self._owners[np.frombuffer(queue, np.int64) != np.frombuffer(self._queue, np.int64)]
        )
        self._launcher.load(queue)
        for kernel in changed.tolist():
            self._launcher.update(self._executable, *self._kernels[kernel])
        self._queue = queue
        counts["updated"] += len(changed)

    def launch(self, stream: driver.CUstream) -> None:
        checked(driver.cuGraphLaunch(self._executable, stream))
        counts["launched"] += 1

    def destroy(self) -> None:
        checked(driver.cuGraphExecDestroy(self._executable))
        checked(driver.cuGraphDestroy(self._graph))


class SegmentGraphs:
    """A finalizer may run at any moment, so it calls no driver, and leaves the graphs in `unused`."""

    def __init__(self, context: PrimaryContext, launcher: Launcher, unused: list[Graph]) -> None:
        self._context, self._launcher, self._unused = context, launcher, unused
        # The most recently used comes first.
        self._graphs: list[Graph] = []
        self._seen: set[int] = set()
        self._plain_runs, self._can_capture = 0, True
        # The length of a queue with too few records, which spares the next of that length their count.
        self._too_short = 0
        finalize(self, unused.extend, self._graphs)

    def run(self, queue: bytes) -> None:
        with self._context:
            graph = self._graph_for(queue) if self._can_capture and len(queue) != self._too_short else None
            if graph is None:
                self._launcher.launch_all(queue, self._context.stream)
            else:
                graph.launch(self._context.stream)

    def _graph_for(self, queue: bytes) -> Graph | None:
        graph = next((each for each in self._graphs if each.serves(queue)), None)
        try:
            if graph is not None:
                # It stays out of the list if anything interrupts the update.
                self._graphs.remove(graph)
                self._unused.append(graph)
                graph.update(queue)
                self._unused.remove(graph)
            elif self._is_due(queue):
                graph = self._captured(queue)
            else:
                return None
        except DeviceError as error:
            # Nothing ran. If the fault is not the graph's own, plain launches will meet it again.
            self._can_capture = False
            message = f"kernels are launched one by one, since no CUDA graph could be made of them: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
            return None
        self._graphs.insert(0, graph)
        return graph

    def _is_due(self, queue: bytes) -> bool:
        """An outline is captured when it comes for the second time."""
        words = memoryview(queue).cast("q")
        if len(list(islice(records_in(words), GRAPH_FROM))) < GRAPH_FROM:
            self._too_short = len(queue)
            return False
        self._plain_runs += 1
        records = records_in(words)
        outline = hash(
            tuple([words[a:b].tobytes() if number == PRODUCT else number for number, a, b in records])
        )
        if outline in self._seen:
            return len(self._graphs) < MOST_GRAPHS or self._plain_runs >= RUNS_PER_REPLACEMENT
        if len(self._seen) >= _MOST_REMEMBERED:
            self._seen.clear()
        self._seen.add(outline)
        return False

    def _captured(self, queue: bytes) -> Graph:
        self._plain_runs = 0
        if len(self._graphs) >= MOST_GRAPHS:
            self._graphs.pop().destroy()
        return Graph(queue, self._context, self._launcher)
