"""A compiled Llama-style decoder beside PyTorch eager: python benchmarks/cuda_decoder.py

It reads a prompt, and then takes steps of one token while its cache grows.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from cuda_racing import STAND_IN, generator, normal, on_both, race, start
from timing import print_heading, print_row
from torch.nn import functional

import infermeta as im
from infermeta_numba.gpu import graphs

TOKENS, LAYERS, HEADS, HEAD, HIDDEN, WORDS = (3, 1, 2, 4, 8, 11) if STAND_IN else (16, 8, 8, 64, 1408, 8192)
STEPS = 8 if STAND_IN else 64
WIDTH = HEADS * HEAD
EPSILON = 1e-6
ops = im.ops.paddle


def make_weights() -> dict[str, Any]:
    angles = np.tile(
        np.outer(np.arange(TOKENS + STEPS), 1e4 ** -np.linspace(0, 1, HEAD // 2, endpoint=False)), 2
    )
    weights = {
        "cos": np.cos(angles),
        "sin": np.sin(angles),
        "mask": np.triu(np.full((TOKENS, TOKENS), -1e9), 1),
    }
    matrices = {"words": (WORDS, WIDTH), "scores": (WIDTH, WORDS)}
    for layer in range(LAYERS):
        matrices |= {f"{name}{layer}": (WIDTH, WIDTH) for name in ("query", "key", "value", "mix")}
        matrices |= {
            f"gate{layer}": (WIDTH, HIDDEN),
            f"up{layer}": (WIDTH, HIDDEN),
            f"down{layer}": (HIDDEN, WIDTH),
        }
    weights |= {name: normal(*shape) / shape[0] ** 0.5 for name, shape in matrices.items()}
    weights |= {f"norm{number}": 1 + normal(WIDTH) / 10 for number in range(2 * LAYERS + 1)}
    return {name: array.astype(np.float32) for name, array in weights.items()}


def our_decoder(weights: dict[str, Any], ids: Any, places: Any, *cache: Any) -> tuple[Any, ...]:
    """The scores, and the keys and values of each layer. A prompt comes with no cache."""
    cos, sin = (ops.embedding(places, weights[name]) for name in ("cos", "sin"))

    def norm(x: Any, number: int) -> Any:
        return x * ops.rsqrt(ops.mean(x * x, [-1], True) + EPSILON) * weights[f"norm{number}"]

    def heads(x: Any, name: str) -> Any:
        return ops.transpose(ops.reshape(ops.matmul(x, weights[name]), [-1, HEADS, HEAD]), [1, 0, 2])

    def rotated(x: Any) -> Any:
        first, second = ops.split(x, [HEAD // 2] * 2, -1)
        return x * cos + ops.concat([-second, first], -1) * sin

    x, kept = ops.embedding(ids, weights["words"]), []
    for layer in range(LAYERS):
        query, key, value = map(
            partial(heads, norm(x, 2 * layer)), (f"query{layer}", f"key{layer}", f"value{layer}")
        )
        for new in (rotated(key), value):
            kept.append(ops.concat([cache[len(kept)], new], 1) if cache else new)
        scores = ops.matmul(rotated(query), kept[-2], False, True) * HEAD**-0.5
        scores = scores if cache else scores + weights["mask"]
        attended = ops.transpose(ops.matmul(ops.softmax(scores, -1), kept[-1]), [1, 0, 2])
        x = x + ops.matmul(ops.reshape(attended, [-1, WIDTH]), weights[f"mix{layer}"])
        normed = norm(x, 2 * layer + 1)
        gated = ops.swiglu(
            ops.matmul(normed, weights[f"gate{layer}"]), ops.matmul(normed, weights[f"up{layer}"])
        )
        x = x + ops.matmul(gated, weights[f"down{layer}"])
    return ops.matmul(norm(x, 2 * LAYERS), weights["scores"]), *kept


@torch.inference_mode()
def torch_decoder(weights: dict[str, Any], ids: Any, places: Any, *cache: Any) -> tuple[Any, ...]:
    """With PyTorch's own fused kernels for the norm and the attention."""
    cos, sin = weights["cos"][places], weights["sin"][places]

    def norm(x: Any, number: int) -> Any:
        return functional.rms_norm(x, [WIDTH], weights[f"norm{number}"], EPSILON)

    def heads(x: Any, name: str) -> Any:
        return (x @ weights[name]).view(1, -1, HEADS, HEAD).transpose(1, 2)

    def rotated(x: Any) -> Any:
        first, second = x.chunk(2, -1)
        return x * cos + torch.cat([-second, first], -1) * sin

    x, kept = functional.embedding(ids, weights["words"]), []
    for layer in range(LAYERS):
        query, key, value = map(
            partial(heads, norm(x, 2 * layer)), (f"query{layer}", f"key{layer}", f"value{layer}")
        )
        for new in (rotated(key), value):
            kept.append(torch.cat([cache[len(kept)], new], 2) if cache else new)
        attended = functional.scaled_dot_product_attention(rotated(query), *kept[-2:], is_causal=not cache)
        x = x + attended.transpose(1, 2).reshape(-1, WIDTH) @ weights[f"mix{layer}"]
        normed = norm(x, 2 * layer + 1)
        gated = functional.silu(normed @ weights[f"gate{layer}"]) * (normed @ weights[f"up{layer}"])
        x = x + gated @ weights[f"down{layer}"]
    return norm(x, 2 * LAYERS) @ weights["scores"], *kept


def last_scores(decoder: Callable[..., Any], steps: list[tuple[Any, Any]], cache: list[Any]) -> Any:
    for ids, places in steps:
        scores, *cache = decoder(ids, places, *cache)
    return scores


def main() -> None:
    start()
    pairs = {name: on_both(array) for name, array in make_weights().items()}
    ours, theirs = ({name: pair[side] for name, pair in pairs.items()} for side in range(2))
    decoders = {
        "infermeta": im.jit(lambda *arrays: our_decoder(ours, *arrays)),
        "PyTorch": partial(torch_decoder, theirs),
    }
    ids, places = generator.integers(0, WORDS, TOKENS + STEPS), np.arange(TOKENS + STEPS)
    spans = [slice(TOKENS), *[slice(at, at + 1) for at in range(TOKENS, TOKENS + STEPS)]]
    given = [(on_both(ids[span]), on_both(places[span])) for span in spans]
    reading, stepping = {}, {}
    for side, (name, decoder) in enumerate(decoders.items()):
        prompt, *steps = [(ids[side], places[side]) for ids, places in given]
        reading[name] = partial(last_scores, decoder, [prompt], [])
        stepping[name] = partial(last_scores, decoder, steps, list(decoder(*prompt)[1:]))
    titles = "infermeta, ms", "PyTorch eager, ms", "speed over PyTorch", "graphs captured", "graphs launched"
    print_heading(f"decoder, {LAYERS} layers of {WIDTH}", *titles)
    for title, calls, count in (
        (f"a prompt of {TOKENS} tokens", reading, 1),
        (f"one of {STEPS} steps", stepping, STEPS),
    ):
        before = graphs.counts.copy()
        our_time, their_time = (time / count for time in race(title, calls, max(20 // count, 1)).values())
        counts = graphs.counts - before
        print_row(
            [
                title,
                our_time * 1e3,
                their_time * 1e3,
                their_time / our_time,
                counts["captured"],
                counts["launched"],
            ]
        )


if __name__ == "__main__":
    main()
