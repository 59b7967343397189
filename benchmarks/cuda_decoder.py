"""A compiled Llama-style decoder on 16 tokens beside PyTorch eager: python benchmarks/cuda_decoder.py"""

from functools import partial
from typing import Any

import numpy as np
import torch
from cuda_racing import SIMULATED, generator, normal, on_both, race, start
from timing import print_heading, print_row
from torch.nn import functional

import infermeta as im

TOKENS, LAYERS, HEADS, HEAD, HIDDEN, WORDS = (3, 1, 2, 4, 8, 11) if SIMULATED else (16, 8, 8, 64, 1408, 8192)
WIDTH = HEADS * HEAD
EPSILON = 1e-6
ops = im.ops.paddle


def make_weights() -> dict[str, Any]:
    angles = np.tile(np.outer(np.arange(TOKENS), 1e4 ** -np.linspace(0, 1, HEAD // 2, endpoint=False)), 2)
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


def our_decoder(weights: dict[str, Any], ids: Any) -> Any:
    def norm(x: Any, number: int) -> Any:
        return x * ops.rsqrt(ops.mean(x * x, [-1], True) + EPSILON) * weights[f"norm{number}"]

    def heads(x: Any, name: str) -> Any:
        return ops.transpose(ops.reshape(ops.matmul(x, weights[name]), [-1, HEADS, HEAD]), [1, 0, 2])

    def rotated(x: Any) -> Any:
        first, second = ops.split(x, [HEAD // 2] * 2, -1)
        return x * weights["cos"] + ops.concat([-second, first], -1) * weights["sin"]

    x = ops.embedding(ids, weights["words"])
    for layer in range(LAYERS):
        query, key, value = map(
            partial(heads, norm(x, 2 * layer)), (f"query{layer}", f"key{layer}", f"value{layer}")
        )
        scores = ops.matmul(rotated(query), rotated(key), False, True) * HEAD**-0.5 + weights["mask"]
        attended = ops.transpose(ops.matmul(ops.softmax(scores, -1), value), [1, 0, 2])
        x = x + ops.matmul(ops.reshape(attended, [-1, WIDTH]), weights[f"mix{layer}"])
        normed = norm(x, 2 * layer + 1)
        gated = ops.swiglu(
            ops.matmul(normed, weights[f"gate{layer}"]), ops.matmul(normed, weights[f"up{layer}"])
        )
        x = x + ops.matmul(gated, weights[f"down{layer}"])
    return ops.matmul(norm(x, 2 * LAYERS), weights["scores"])


@torch.inference_mode()
def torch_decoder(weights: dict[str, Any], ids: Any) -> Any:
    """With PyTorch's own fused kernels for the norm and the attention."""

    def norm(x: Any, number: int) -> Any:
        return functional.rms_norm(x, [WIDTH], weights[f"norm{number}"], EPSILON)

    def heads(x: Any, name: str) -> Any:
        return (x @ weights[name]).view(1, -1, HEADS, HEAD).transpose(1, 2)

    def rotated(x: Any) -> Any:
        first, second = x.chunk(2, -1)
        return x * weights["cos"] + torch.cat([-second, first], -1) * weights["sin"]

    x = functional.embedding(ids, weights["words"])
    for layer in range(LAYERS):
        query, key, value = map(
            partial(heads, norm(x, 2 * layer)), (f"query{layer}", f"key{layer}", f"value{layer}")
        )
        attended = functional.scaled_dot_product_attention(
            rotated(query), rotated(key), value, is_causal=True
        )
        x = x + attended.transpose(1, 2).reshape(-1, WIDTH) @ weights[f"mix{layer}"]
        normed = norm(x, 2 * layer + 1)
        gated = functional.silu(normed @ weights[f"gate{layer}"]) * (normed @ weights[f"up{layer}"])
        x = x + gated @ weights[f"down{layer}"]
    return norm(x, 2 * LAYERS) @ weights["scores"]


def main() -> None:
    start()
    pairs = {name: on_both(array) for name, array in make_weights().items()}
    ours, theirs = ({name: pair[side] for name, pair in pairs.items()} for side in range(2))
    our_ids, their_ids = on_both(generator.integers(0, WORDS, TOKENS))
    compiled = im.jit(lambda ids: our_decoder(ours, ids))
    calls = {"infermeta": partial(compiled, our_ids), "PyTorch": partial(torch_decoder, theirs, their_ids)}
    our_time, their_time = race("decoder", calls, 20).values()
    print_heading("model", "infermeta, ms", "PyTorch eager, ms", "speed over PyTorch")
    title = f"decoder, {LAYERS} layers of {WIDTH}, {TOKENS} tokens"
    print_row([title, our_time * 1e3, their_time * 1e3, their_time / our_time])


if __name__ == "__main__":
    main()
