"""From the start of a process to its result, beside onnxruntime: python benchmarks/cpu_start.py [MODEL...]

Each of the models of cpu_traffic.py is run once with an empty cache, and then in turns with onnxruntime. The memory
is that of one process, as Linux counts it: its peak, and what it holds at the end that no other process can share.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cpu_traffic import MODELS, THREADS, Model
from huggingface_hub import hf_hub_download
from timing import print_heading, print_row, processor

ROUNDS = 5
SCRIPT = """
import sys, numpy
path, feed = sys.argv[1], dict(numpy.load("feed.npz"))
{}
print(flush=True)
print(open("/proc/self/status").read())
numpy.save("result.npy", results[-1])
"""
OURS = """
import infermeta as im
model = im.compile(im.load(path))
results = model(feed)
"""
THEIRS = f"""
import onnxruntime
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = {THREADS}
model = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
results = model.run(None, feed)
"""


class Start(NamedTuple):
    seconds: float
    peak_megabytes: float
    private_megabytes: float
    result: Any


def start(script: str, path: str, folder: Path) -> Start:
    command = [sys.executable, "-c", SCRIPT.format(script), path]
    environment = {**os.environ, "INFERMETA_CACHE": str(folder / "cache")}
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        seconds = time.perf_counter() - started
        status = dict(line.split()[:2] for line in process.stdout if line.endswith("kB\n"))
    assert process.returncode == 0
    peak, private = (int(status[name]) / 1024 for name in ("VmHWM:", "RssAnon:"))
    return Start(seconds, peak, private, np.load(folder / "result.npy"))


def race(name: str, model: Model, folder: Path) -> None:
    path = hf_hub_download(model.repository, model.file)
    np.savez(folder / "feed.npz", **model.feed(3))
    cold = start(OURS, path, folder)
    rounds = [[start(script, path, folder) for script in (OURS, THEIRS)] for _ in range(ROUNDS)]
    ours, theirs = (min(side, key=lambda each: each.seconds) for side in zip(*rounds, strict=True))
    np.testing.assert_array_equal(ours.result, cold.result)
    if not model.before:
        np.testing.assert_allclose(ours.result, theirs.result, 0, model.bound * np.abs(theirs.result).max())
    times = [cold.seconds, ours.seconds, theirs.seconds, ours.seconds / theirs.seconds]
    peaks = [each.peak_megabytes for each in (cold, ours, theirs)]
    print_row([name, *times, *peaks, ours.private_megabytes, theirs.private_megabytes])


def main() -> None:
    print(f"{THREADS} threads, {processor()}")
    times = "empty cache, s", "warm cache, s", "onnxruntime, s", "time over the peer's"
    peaks = "peak when empty, MB", "peak when warm, MB", "the peer's peak, MB"
    print_heading("model", *times, *peaks, "private, MB", "the peer's private, MB")
    for name in sys.argv[1:] or MODELS:
        with tempfile.TemporaryDirectory() as folder:
            race(name, MODELS[name], Path(folder))


if __name__ == "__main__":
    main()
