"""Time and memory of a check as the graph grows, each size in a fresh process.

    python benchmarks/check_scaling.py [NODES...]

The graph repeats a block that computes a reshape target from its input's shape, as exporters do. Each block has a
width of its own, so remembering the result of an earlier block saves little.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import onnx
from onnx import TensorProto, helper

SCRIPT = """
import sys, time, onnx, infermeta as im, infermeta.formats.onnx.graph
def peak():
    return int(next(line for line in open("/proc/self/status") if line.startswith("VmHWM")).split()[1]) / 1024
before, start = peak(), time.perf_counter()
assert im.check(im.load(sys.argv[1])).ok
print(time.perf_counter() - start, peak() - before)
"""
NODES_PER_BLOCK = 10


def chain(blocks: int) -> onnx.ModelProto:
    def integers(name: str, *values: int) -> TensorProto:
        return helper.make_tensor(name, TensorProto.INT64, [len(values)], values)

    nodes, constants = [], [integers("lead", 0, 1), integers("halves", 2, -1), integers("rest", -1)]
    for block in range(blocks):
        # The weight is referred to and never written, which a check does not mind.
        weight = TensorProto(
            name=f"w{block}", data_type=TensorProto.FLOAT, dims=[8 + 2 * block, 10 + 2 * block]
        )
        weight.data_location = TensorProto.EXTERNAL
        weight.external_data.add(key="location", value="absent")
        constants.append(weight)
        steps = [
            ("MatMul", "x{0} w{0}", "wide{0}", {}),
            ("Shape", "wide{0}", "shape{0}", {}),
            ("Gather", "shape{0} lead", "lead{0}", {}),
            ("Concat", "lead{0} halves", "split{0}", {"axis": 0}),
            ("Reshape", "wide{0} split{0}", "heads{0}", {}),
            ("Softmax", "heads{0}", "soft{0}", {}),
            ("Concat", "lead{0} rest", "merge{0}", {"axis": 0}),
            ("Reshape", "soft{0} merge{0}", "flat{0}", {}),
            ("Mul", "flat{0} gain", "scaled{0}", {}),
            ("Add", "scaled{0} wide{0}", "x{1}", {}),
        ]
        for op, inputs, output, attrs in steps:
            nodes.append(
                helper.make_node(op, inputs.format(block).split(), [output.format(block, block + 1)], **attrs)
            )
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
        for name, shape in (("x0", ["batch", "seq", 8]), ("gain", ["seq", 1]))
    ]
    output = helper.make_tensor_value_info(f"x{blocks}", TensorProto.FLOAT, None)
    return helper.make_model(helper.make_graph(nodes, "chain", inputs, [output], constants))


def main() -> None:
    print("| nodes | seconds | MB over the imports |\n|---:|---:|---:|")
    for count in [int(word) for word in sys.argv[1:]] or [10_000, 100_000]:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "chain.onnx"
            path.write_bytes(chain(count // NODES_PER_BLOCK).SerializeToString())
            output = subprocess.check_output([sys.executable, "-c", SCRIPT, str(path)], text=True)
        seconds, megabytes = map(float, output.split())
        print(f"| {count:,} | {seconds:.2f} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    main()
