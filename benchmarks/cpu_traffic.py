"""Published models beside onnxruntime, at a new length in each call: python benchmarks/cpu_traffic.py [MODEL...]

Needs onnxruntime and huggingface_hub, which downloads the models. Results are compared too.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from timing import geometric_mean, print_heading, print_row, processor, same_threads, wait_for_idle_threads

THREADS = same_threads()

import numpy as np  # noqa: E402
import onnx  # noqa: E402
import onnxruntime  # noqa: E402
from huggingface_hub import hf_hub_download  # noqa: E402

import infermeta as im  # noqa: E402

Feed = dict[str, Any]
RANDOM = np.random.default_rng(0)
CALLS = 7


def sentence(call: int) -> Feed:
    ids = RANDOM.integers(1000, 30000, (1, 20 + 9 * call))
    return {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}


def phonemes(call: int) -> Feed:
    """Without noise, so that a call can be repeated."""
    ids = RANDOM.integers(1, 100, (1, 40 + 7 * call))
    return {"input": ids, "input_lengths": np.array(ids.shape[1:]), "scales": np.float32([0, 1, 0])}


def styled_phonemes(call: int) -> Feed:
    style = RANDOM.normal(0, 0.1, (1, 256)).astype(np.float32)
    return {"input_ids": RANDOM.integers(1, 100, (1, 10 + call)), "style": style, "speed": np.float32([1])}


class Model(NamedTuple):
    """`bound` is a share of the largest element. With `before`, the input of that part is compared, not the result."""

    repository: str
    file: str
    feed: Callable[[int], Feed]
    bound: float
    before: str = ""


MODELS = {
    "minilm": Model("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", sentence, 1e-4),
    # One activation that rounds the other way moves all later ones.
    "minilm-int8": Model("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx", sentence, 0.15),
    "piper": Model(
        "rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx", phonemes, 2e-3
    ),
    # The generator's phases are so ill-conditioned that onnxruntime differs from itself.
    "kokoro": Model(
        "onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx", styled_phonemes, 2e-3, "generator/ups.0/"
    ),
}


def with_output_before(path: str, part: str, folder: str) -> str:
    model = onnx.load(path)
    model.graph.output.add().name = next(node.input[0] for node in model.graph.node if part in node.name)
    onnx.save(model, changed := str(Path(folder, "model.onnx")))
    return changed


def timed(run: Callable[[Feed], Any], feed: Feed) -> tuple[float, Any]:
    wait_for_idle_threads()
    started = time.perf_counter()
    result = run(feed)[-1]
    return time.perf_counter() - started, result


def race(name: str, model: Model, folder: str) -> float:
    path = hf_hub_download(model.repository, model.file)
    path = with_output_before(path, model.before, folder) if model.before else path
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    contenders = im.compile(im.load(path)), lambda feed: session.run(None, feed)
    times, difference = [], 0.0
    # The longest comes first and is not counted, so that neither side allocates later.
    for call in range(CALLS, -1, -1):
        feed = model.feed(call)
        (our_time, ours), (their_time, theirs) = (timed(run, feed) for run in contenders)
        share = float(np.abs(ours - theirs).max() / np.abs(theirs).max())
        assert share <= model.bound, f"{name} differs from onnxruntime by {share} of its largest element"
        times.append((our_time, their_time))
        difference = max(difference, share)
    medians = [statistics.median(side) * 1e3 for side in zip(*times[1:], strict=True)]
    ratio = statistics.median(ours / theirs for ours, theirs in times[1:])
    print_row([name, *medians, ratio, difference, times[0][0]])
    return ratio


def main() -> None:
    print(f"{THREADS} threads, {processor()}")
    print_heading(
        "model", "infermeta, ms", "onnxruntime, ms", "time over the peer's", "difference", "first call, s"
    )
    with tempfile.TemporaryDirectory() as folder:
        ratios = [race(name, MODELS[name], folder) for name in sys.argv[1:] or MODELS]
    print(f"\ngeometric mean {geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
