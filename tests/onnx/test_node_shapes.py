"""The checker against ONNX's node tests. Run with -s to see the figures."""

from functools import cache

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import infermeta as im
from infermeta.meta import Meta, OptionalMeta, SequenceMeta
from infermeta.onnx_backend import read_model
from infermeta.support.dtypes import dtype_name
from infermeta.symbolic.conditions import holds
from infermeta.symbolic.dims import Dim, evaluate
from support.onnx_cases import node_cases

SMALL = 64
SIZES_FROM_DATA = {
    "Compress",
    "ImageDecoder",
    "NonMaxSuppression",
    "NonZero",
    "StringNormalizer",
    "StringSplit",
    "Unique",
}
# For each way to give the inputs: which become constants, and whether the others' dims become names.
MODES = {
    "constants": (lambda array: array.size <= SMALL, False),
    "named dims and constants": (lambda array: array.ndim <= 1 and array.size <= SMALL, True),
    "named dims": (lambda array: False, True),
    "unknown ranks": (lambda array: False, None),
}


def dtype_of(array):
    return "string" if array.dtype.kind in "OUS" else dtype_name(array.dtype)


class Trial:
    """One case under one mode. `faults` says what the report gets wrong, and `exact` whether it says all."""

    def __init__(self, case, mode):
        self.case, self.sizes, self.faults, self.exact = case, {}, [], True
        is_constant, self.named = MODES[mode]
        try:
            report = im.check(self.graph(is_constant), allow_empty=True)
        except im.InfermetaError as error:
            self.faults, self.exact = [f"failed: {error}"], False
            return
        self.faults += [f"refused: {error.message}" for error in report.errors]
        for name, expected in case.outputs.items():
            self.compare(name, report.values[name], expected)
        for guard in [*report.constraints, *report.data_constraints]:
            if self.is_known(guard.condition) and not holds(guard.condition, self.sizes):
                self.faults.append(f"the guard {guard} is broken by {self.sizes}")
        for size in report.data_sizes:
            ends = [size.least, self.sizes.get(size.name), size.greatest]
            ends = [evaluate(end, self.sizes) for end in ends if end is not None and self.is_known(end)]
            if ends != sorted(ends):
                self.faults.append(f"{size.name} is outside its bounds: {ends}")

    def graph(self, is_constant):
        model = onnx.ModelProto()
        model.CopyFrom(self.case.model)
        del model.graph.value_info[:]
        for output in model.graph.output:
            output.ClearField("type")
        for info in model.graph.input:
            given = self.case.inputs[info.name]
            if info.type.HasField("tensor_type") and is_constant(given):
                model.graph.initializer.append(numpy_helper.from_array(given, info.name))
        graph = read_model(model)
        graph.inputs = {name: self.meta(meta, self.case.inputs[name]) for name, meta in graph.inputs.items()}
        return graph

    def meta(self, declared, given):
        if isinstance(declared, OptionalMeta):
            if given is None or self.named is not False:
                present = None if self.named is not False else False
                content = declared.content if given is None else self.meta(declared.content, given)
                return OptionalMeta(content, present)
            return OptionalMeta(self.meta(declared.content, given), True)
        if isinstance(declared, SequenceMeta):
            if self.named is not False:
                return SequenceMeta(Meta(None, declared.element.dtype))
            items = tuple(self.meta(declared.element, item) for item in given)
            element = items[0] if len(set(items)) == 1 else Meta(None, declared.element.dtype)
            return SequenceMeta(element, len(items), items)
        if self.named is None:
            return Meta(None, declared.dtype)
        return Meta([self.name_for(size) if self.named else size for size in given.shape], declared.dtype)

    def name_for(self, size):
        name = f"d{len(self.sizes)}"
        self.sizes[name] = size
        return name

    def is_known(self, formula):
        return isinstance(formula, int) or formula.symbols <= self.sizes.keys()

    def compare(self, name, meta, expected):
        if isinstance(meta, OptionalMeta):
            if meta.present is not None and meta.present != (expected is not None):
                self.faults.append(f"{name}: present is {meta.present}")
            if expected is not None:
                self.compare(name, meta.content, expected)
        elif meta == Meta(None, None):
            self.exact = False
        elif isinstance(meta, SequenceMeta) != isinstance(expected, list):
            self.faults.append(f"{name}: {meta} is of the wrong kind")
        elif isinstance(meta, SequenceMeta):
            self.compare_size(f"the length of {name}", meta.length, len(expected))
            for item, array in zip(meta.items or [meta.element] * len(expected), expected, strict=False):
                self.compare(name, item, array)
        else:
            self.compare_tensor(name, meta, expected)

    def compare_tensor(self, name, meta, array):
        self.exact &= meta.dtype is not None and meta.shape is not None
        if meta.dtype not in (None, dtype_of(array)) or len(meta.shape or array.shape) != array.ndim:
            self.faults.append(f"{name} is {dtype_of(array)}{list(array.shape)}, not {meta}")
            return
        for dim, size in zip(meta.shape, array.shape, strict=True) if meta.shape is not None else ():
            self.compare_size(f"a dim of {name}, {meta},", dim, size)
        for stated, real in zip(meta.value or (), array.flat, strict=False):
            stated = evaluate(stated, self.sizes) if type(stated) is Dim and self.is_known(stated) else stated
            if isinstance(stated, int | float) and not np.isclose(stated, float(real), 1e-3, 1e-7, True):
                self.faults.append(f"{name} holds {real}, not {stated}")
        if meta.extremes and array.size and all(map(self.is_known, meta.extremes)):
            stated = [evaluate(end, self.sizes) for end in meta.extremes]
            if stated != [array.min(), array.max()]:
                self.faults.append(f"{name} runs from {array.min()} to {array.max()}, not {stated}")

    def compare_size(self, what, dim, size):
        self.exact &= isinstance(dim, int) and dim >= 0
        if dim != -1 and self.is_known(dim):
            if evaluate(dim, self.sizes) != size:
                self.faults.append(f"{what} is {size}, not {dim}, with {self.sizes}")
        elif str(dim).isidentifier():
            self.sizes[str(dim)] = size  # a size that is not known must at least be the same throughout


@cache
def trials(mode):
    """A function's expansion repeats what other cases test, and is slow, so only one mode has it."""
    cases = [case for case in node_cases() if mode == "constants" or "_expanded" not in case.name]
    return [Trial(case, mode) for case in cases]


@pytest.mark.parametrize("mode", MODES)
def test_nothing_is_wrong_and_no_valid_case_is_refused(mode):
    faults = [f"{trial.case.name}: {trial.faults[0]}" for trial in trials(mode) if trial.faults]
    print(f"\n{mode}: {len(faults)} wrong of {len(trials(mode))}")
    assert not faults, "\n".join(faults)


def test_nearly_all_shapes_are_exact():
    counted = [
        trial for trial in trials("constants") if trial.case.in_scope and not trial.case.ops & SIZES_FROM_DATA
    ]
    inexact = [trial.case.name for trial in counted if not trial.exact]
    print(f"\n{len(counted) - len(inexact)} exact of {len(counted)}; not: {' '.join(inexact)}")
    assert len(counted) > 1000
    assert len(inexact) <= 0.01 * len(counted), " ".join(inexact)
