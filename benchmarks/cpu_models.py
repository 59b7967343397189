"""Whole models beside their frameworks: python benchmarks/cpu_models.py [minilm] [resnet]

Needs onnxruntime, paddlepaddle and huggingface_hub, which downloads MiniLM. Results are compared too.
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

from timing import best_times, print_heading, print_row, processor, same_threads

THREADS = same_threads()

import numpy as np  # noqa: E402

import infermeta as im  # noqa: E402


def minilm_path() -> str:
    from huggingface_hub import hf_hub_download

    return hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")


def race(title: str, ours: Any, peer: str, theirs: Any, bound: float = 1e-4) -> None:
    difference = float(np.abs(ours() - theirs()).max())
    assert difference <= bound, f"{title}: differs from {peer} by {difference}"
    times = best_times({"infermeta": ours, peer: theirs}, seconds=1.5)
    print_row(
        [
            title,
            peer,
            times["infermeta"] * 1e3,
            times[peer] * 1e3,
            times["infermeta"] / times[peer],
            difference,
        ]
    )


def minilm() -> None:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(minilm_path(), options, providers=["CPUExecutionProvider"])
    model = im.compile(im.load(minilm_path()))
    for shape in ((8, 128), (1, 16)):
        ids = np.random.default_rng(0).integers(1000, 30000, shape)
        mask = np.ones(shape, np.int64)
        mask[1::2, -5:] = 0
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        title = "MiniLM, {} x {} tokens".format(*shape)
        race(
            title,
            lambda feed=feed: model(feed)[0],
            "onnxruntime",
            lambda feed=feed: session.run(None, feed)[0],
        )


def resnet() -> None:
    import paddle
    from paddle import inference

    paddle.base.core.set_num_threads(THREADS)
    paddle.seed(0)
    network = paddle.vision.models.resnet18()
    network.eval()
    with tempfile.TemporaryDirectory() as folder, paddle.no_grad():
        stem = str(Path(folder, "resnet18"))
        paddle.jit.save(network, stem, [paddle.static.InputSpec([-1, 3, 224, 224], "float32", "x")])
        model, loaded = im.compile(im.load(stem + ".json")), paddle.jit.load(stem)
        config = inference.Config(stem + ".json", stem + ".pdiparams")
        config.set_cpu_math_library_num_threads(THREADS)
        config.disable_glog_info()
        predictor = inference.create_predictor(config)
        peers = {"Paddle, jit.load": loaded, "Paddle Inference": lambda image: predictor.run([image])[0]}
        for batch in (1, 8):
            images = np.random.default_rng(0).standard_normal((batch, 3, 224, 224), np.float32)
            tensor = paddle.to_tensor(images)
            for name, peer in peers.items():
                race(
                    f"ResNet-18, batch of {batch}",
                    lambda images=images: model({"x": images})[0],
                    name,
                    lambda peer=peer, tensor=tensor: peer(tensor).numpy(),
                    # Untrained weights give logits far from 1.
                    bound=1e-5 * float(peer(tensor).abs().max()),
                )


def main() -> None:
    print(f"float32, {THREADS} threads, {processor()}")
    print_heading("model", "peer", "infermeta, ms", "peer, ms", "time over the peer's", "largest difference")
    for part in (minilm, resnet):
        if len(sys.argv) == 1 or part.__name__ in sys.argv:
            part()


if __name__ == "__main__":
    main()
