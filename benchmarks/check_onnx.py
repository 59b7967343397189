"""Times a check of ONNX models beside onnxruntime's symbolic_shape_infer and onnx-shape-inference.

    python benchmarks/check_onnx.py FOLDER_OR_MODEL... [--command MODEL]

Each time is from file to result, as the first call in a fresh process after its imports; the best of several
processes counts. The peers need `pip install onnxruntime onnx-shape-inference`. onnxruntime's script reads
weights, so a model that comes without them is given zeros first, and all three get that same file.
"""

import argparse
import lzma
import statistics
import subprocess
import sys
import tempfile
import time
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


def first_call(tool: str, model: Path, repeats: int) -> float | None:
    """None if the tool fails, or needs over a minute."""
    times = []
    for _ in range(repeats):
        command = [sys.executable, "-c", SCRIPT.format(*TOOLS[tool]), str(model)]
        try:
            done = subprocess.run(
                command, capture_output=True, text=True, timeout=60, check=True, cwd=model.parent
            )
        except subprocess.SubprocessError:
            return None
        times.append(float(done.stdout.split()[-1]))
        if times[-1] > 5:
            break
    return min(times)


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


def whole_command(command: list[str], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument(
        "--command", type=Path, metavar="MODEL", help="also time the whole command on this model"
    )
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
            times = {tool: first_call(tool, model, arguments.repeats) for tool in TOOLS}
        ours, peers = times[OURS], [seconds for tool, seconds in times.items() if tool != OURS and seconds]
        if ours is None:
            sys.exit(f"{OURS} fails on {source}")
        ratios += [min(peers) / ours] if peers else []
        cells = ["fails" if seconds is None else f"{seconds * 1000:.1f}" for seconds in times.values()]
        print(f"| {model.stem} | {' | '.join(cells)} | {f'{ratios[-1]:.1f}' if peers else ''} |", flush=True)
    print(f"\ngeometric mean {statistics.geometric_mean(ratios):.1f}, least {min(ratios):.1f}")
    if arguments.command:
        ours = whole_command([sys.executable, "-m", "infermeta", "check", str(arguments.command)], 5)
        script = SCRIPT.format(*TOOLS["onnx-shape-inference"])
        theirs = whole_command([sys.executable, "-c", script, str(arguments.command)], 5)
        print(f"whole command on {arguments.command.stem}: {ours:.2f} s; onnx-shape-inference {theirs:.2f} s")


if __name__ == "__main__":
    main()
