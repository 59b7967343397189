"""Times a check of ONNX models beside onnxruntime's symbolic_shape_infer and onnx-shape-inference.

    python benchmarks/check_onnx.py FOLDER_OR_MODEL... [--command]

Each time is from file to result, as the first call in a fresh process after its imports; the best of several
processes counts. With --command it is of the whole process: `infermeta check`, or a script that runs a peer.

The peers need `pip install onnxruntime onnx-shape-inference`. onnxruntime's script reads weights, so a model that
comes without them is given zeros first, and all three get that same file.
"""

import argparse
import lzma
import statistics
import subprocess
import sys
import tempfile
import time
from math import inf
from pathlib import Path

import numpy as np
import onnx

OURS = "infermeta"
# The imports, and then what is timed.
TOOLS = {
    OURS: (
        "import onnx, infermeta as im, infermeta.formats.onnx.graph",
        "assert im.check(im.load(path)).ok",
    ),
    "symbolic_shape_infer": (
        # Its package would import PyTorch where that is installed, and has no need of it.
        "sys.modules['torch'] = None\n"
        "import onnx; from onnxruntime.tools.symbolic_shape_infer import SymbolicShapeInference",
        "SymbolicShapeInference.infer_shapes(onnx.load(path), auto_merge=True)",
    ),
    "onnx-shape-inference": (
        "import onnx_ir, onnx_shape_inference",
        "onnx_shape_inference.infer_symbolic_shapes(onnx_ir.load(path))",
    ),
}
SCRIPT = """
import sys, time
{}
path, start = sys.argv[1], time.perf_counter()
{}
print(time.perf_counter() - start)
"""


def best_time(tool: str, model: Path, repeats: int, is_whole: bool, patience: float) -> float | None:
    """None if the tool fails, and inf if a process takes longer than `patience`."""
    words = ["-m", "infermeta", "check"] if is_whole and tool == OURS else ["-c", SCRIPT.format(*TOOLS[tool])]
    command, times = [sys.executable, *words, str(model)], []
    while len(times) < repeats and min(times, default=0) < 5:
        started = time.perf_counter()
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, timeout=patience, check=True, cwd=model.parent
            )
        except subprocess.TimeoutExpired:
            return min(times, default=inf)
        except subprocess.CalledProcessError:
            return None
        times.append(time.perf_counter() - started if is_whole else float(done.stdout.split()[-1]))
    return min(times)


def race(model: Path, repeats: int, is_whole: bool) -> dict[str, float | None]:
    """Of whole processes only the faster peer counts, so the other is stopped once it has lost."""
    times: dict[str, float | None] = dict.fromkeys(TOOLS)
    patience = 60.0
    for tool in reversed(TOOLS):
        seconds = times[tool] = best_time(tool, model, repeats, is_whole, 60 if tool == OURS else patience)
        patience = min(patience, seconds) if is_whole and seconds else patience
    return times


def with_weights(source: Path, folder: Path) -> Path:
    """A copy of the model. Weights that it refers to and does not have become zeros, in a file beside it."""
    content = lzma.decompress(source.read_bytes()) if source.suffix == ".xz" else source.read_bytes()
    model, target = onnx.load_model_from_string(content), folder / source.name.removesuffix(".xz")
    with open(f"{target}.data", "wb") as data:
        for tensor in onnx.external_data_helper._get_all_tensors(model):
            if tensor.data_location == onnx.TensorProto.EXTERNAL:
                size = (
                    int(np.prod(tensor.dims))
                    * onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type).itemsize
                )
                del tensor.external_data[:]
                for key, value in (
                    ("location", f"{target.name}.data"),
                    ("offset", data.tell()),
                    ("length", size),
                ):
                    tensor.external_data.add(key=key, value=str(value))
                data.write(bytes(size))
    target.write_bytes(model.SerializeToString())
    return target


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--command", action="store_true", help="time whole processes, imports included")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    sources = [
        file
        for path in arguments.paths
        for file in (sorted(path.glob("*.onnx*")) if path.is_dir() else [path])
    ]
    print(
        f"| model | {' | '.join(f'{tool}, ms' for tool in TOOLS)} | faster peer / ours |\n|---|{'---:|' * 4}"
    )
    ratios = []
    for source in sources:
        with tempfile.TemporaryDirectory() as folder:
            model = with_weights(source, Path(folder))
            times = race(model, arguments.repeats, arguments.command)
        ours = times[OURS]
        peers = [seconds for tool, seconds in times.items() if tool != OURS and seconds not in (None, inf)]
        if ours in (None, inf):
            sys.exit(f"{OURS} fails on {source}")
        ratios += [min(peers) / ours] if peers else []
        cells = [{None: "fails", inf: "slower"}.get(each) or f"{each * 1000:.1f}" for each in times.values()]
        print(f"| {model.stem} | {' | '.join(cells)} | {f'{ratios[-1]:.1f}' if peers else ''} |", flush=True)
    print(f"\ngeometric mean {statistics.geometric_mean(ratios):.1f}, least {min(ratios):.1f}")


if __name__ == "__main__":
    main()
