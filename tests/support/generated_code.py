"""Builds generated headers into a program that answers calls, and holds its answers against the rules'."""

import importlib.util
import json
import subprocess
from pathlib import Path
from typing import NamedTuple

import numpy as np

from infermeta.explore.calls import Drawer, given_of
from infermeta.explore.forms import DTYPES
from infermeta.generate import cpp, phi
from infermeta.generate.header import header_text, op_name
from infermeta.language.evaluate.infer import infer_call
from infermeta.language.evaluate.signature import Input
from infermeta.language.evaluate.tensor import leaves, map_leaves
from infermeta.meta import Meta
from infermeta.support.errors import REFUSALS, InputError, RuleError

HERE = Path(__file__).parent
STAND_IN = [f"-I{HERE / 'paddle_stand_in'}"]
MAX_RANK = 9
ERRORS = {"InvalidArgument": "ValueError", "OutOfRange": "IndexError", "InvalidType": "TypeError"}
SAME, SHARPER, WEAKER, WRONG = "same", "sharper", "weaker", "wrong"


def wheel_flags():
    """What builds against the installed Paddle, or None."""
    if (spec := importlib.util.find_spec("paddle")) is None:
        return None
    root = Path(spec.origin).parent
    headers = [f"-isystem{root}/include", f"-isystem{root}/include/third_party"]
    return [*headers, f"-L{root}/libs", f"-Wl,-rpath,{root}/libs", "-lphi_core", "-lcommon"]


def build(folder, source, flags):
    (folder / "main.cc").write_text(source)
    command = ["g++", "-std=c++17", "-O0", "-Wall", "-Werror", f"-I{HERE}", "main.cc", "-o", "main", *flags]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:4000]
    return folder / "main"


class Answer(NamedTuple):
    """`outputs` has a dtype and a shape for each tensor, with None for what is not known, and -1 for such a size."""

    outputs: list | None = None
    error: str | None = None
    message: str = ""


class Fed(NamedTuple):
    """An attribute that a tensor feeds while a program is built. The rule sees the meta."""

    meta: Meta
    value: object


class Program:
    """The InferMeta of some ops, in one translation unit."""

    def __init__(self, folder, rules, flags, extra=""):
        """`extra` is more C++. It may define `Extra()`, which runs for the op of that name."""
        (folder / "generated.h").write_text(header_text(rules, phi))
        cases = "".join(map(_case, rules)) + '    if (op == "Extra") Extra();\n' * bool(extra)
        main = f"int main() {{\n  for (std::string op; std::cin >> op;) {{\n{cases}  }}\n}}\n"
        self.path = build(folder, f'#include "generated.h"\n#include "call_reader.h"\n{extra}\n{main}', flags)

    def answers(self, calls):
        """Each call is a rule, its arguments, and how many tensors each of its outputs has."""
        lines = [" ".join(map(str, _tokens(*call))) for call in calls]
        done = subprocess.run([self.path], input="\n".join(lines), capture_output=True, text=True)
        assert done.returncode == 0, f"{done.stderr} after {done.stdout.count(chr(10))} calls"
        answers = [_answer(json.loads(line)) for line in done.stdout.splitlines()]
        assert len(answers) == len(calls)
        return answers


def _case(rule):
    parameters = [phi.parameter_of(rule, one, f"a{at}") for at, one in enumerate(rule.signature.parameters)]
    reads = "".join(f"{one.type} {one.name}; Read({one.name}); " for one in parameters)
    outputs = [f"o{at}" for at in range(len(rule.outputs))]
    reads += "".join(f"auto {name} = ReadOutputs(); " for name in outputs)
    passed = [name + "[0]" * (not one.is_list) for name, one in zip(outputs, rule.outputs, strict=True)]
    config = ["phi::MetaConfig(false, false)"] * any("config" in one.value for one in parameters)
    call = f"infermeta::{op_name(rule)}InferMeta({', '.join([one.name for one in parameters] + passed + config)});"
    return (
        f'    if (op == "{op_name(rule)}") {{ {reads}Answer([&] {{ {call} }}, {{{", ".join(outputs)}}}); }}\n'
    )


def _tokens(rule, arguments, counts):
    yield op_name(rule)
    for parameter, value in zip(rule.signature.parameters, arguments, strict=True):
        kind = phi.parameter_of(rule, parameter, "a").type
        if kind.startswith("paddle::optional"):
            yield int(value is not None)
            if value is None:
                continue
        if "Scalar" in kind or "IntArray" in kind:
            yield int(isinstance(value, Fed))
            value = value.value if isinstance(value, Fed) else value
        if "Scalar" in kind:
            yield type(value).__name__
        yield from _value_tokens(value)
    yield from counts


def _value_tokens(value):
    if isinstance(value, Meta):
        yield from _value_tokens(value.dtype)
        yield from [-1] if value.shape is None else _value_tokens(value.shape)
    elif isinstance(value, tuple):
        yield len(value)
        yield from [token for item in value for token in _value_tokens(item)]
    elif isinstance(value, str | None):
        yield f"x{(value or '').encode().hex()}"
    else:
        yield int(value) if isinstance(value, bool) else value


def _answer(printed):
    if "error" in printed:
        message = bytes.fromhex(printed["message"]).decode(errors="replace")
        return Answer(error=ERRORS.get(printed["error"], printed["error"]), message=message)
    return Answer([tuple(one) for one in printed["outputs"]])


def rule_answer(rule, arguments):
    """The answer, and how many tensors each output has. Raises an InputError where the rule itself fails."""
    arguments = tuple([value.meta if isinstance(value, Fed) else value for value in arguments])
    try:
        metas = infer_call(rule, arguments).outputs
    except RuleError as error:
        kind = next(name for name, kind in REFUSALS.items() if isinstance(error, kind))
        # A dtype's message lists only those that Paddle has, and a default one is put on one line.
        message = "" if error.check == "dtype" or error.reason.endswith("does not hold") else error.reason
        return Answer(error=kind, message=message), [1] * len(rule.outputs)
    lists = [one.is_list for one in rule.outputs]
    if sum(lists) > 1:
        raise InputError("the lists among the outputs cannot be told apart")
    counts = [len(metas) - len(lists) + 1 if is_list else 1 for is_list in lists]
    shapes = [meta and meta.shape for meta in metas]
    shapes = [
        None if shape is None else [dim if type(dim) is int else -1 for dim in shape] for shape in shapes
    ]
    return Answer([(meta and meta.dtype, shape) for meta, shape in zip(metas, shapes, strict=True)]), counts


def _covers(wide, narrow):
    """Whether the second answer says all that the first does."""
    if narrow.error or wide.error:
        return bool(narrow.error)
    # A list of unknown length comes as one unknown tensor.
    if len(wide.outputs) != len(narrow.outputs):
        return all(one == (None, None) for one in wide.outputs)
    return all(
        dtype in (None, other_dtype)
        and (
            shape is None
            or (
                other is not None
                and len(shape) == len(other)
                and all(a in (-1, b) for a, b in zip(shape, other, strict=True))
            )
        )
        for (dtype, shape), (other_dtype, other) in zip(wide.outputs, narrow.outputs, strict=True)
    )


class Trial(NamedTuple):
    """A call as the InferMeta gets it, and the one without -1 that it was made from."""

    rule: object
    arguments: tuple
    original: tuple
    expected: Answer
    counts: list

    @property
    def is_open(self):
        return self.arguments != self.original

    def __str__(self):
        arguments = [value.meta if isinstance(value, Fed) else value for value in self.arguments]
        return f"{self.rule.name} {given_of(self.rule, arguments)}"


def trials(rule, calls, random):
    """Each call as it is, and twice with parts of it hidden. One that Paddle cannot hold is left out."""
    found = {}
    for original in calls:
        for share in (0, 0.3, 0.7):
            arguments = _hidden(rule, original, share, random)
            try:
                expected, counts = rule_answer(rule, arguments)
            except InputError:
                continue
            shapes = [meta.shape for meta in leaves(original, Meta)] + [
                one[1] for one in expected.outputs or ()
            ]
            if all(len(shape or ()) <= MAX_RANK for shape in shapes):
                found.setdefault(repr(arguments), Trial(rule, arguments, original, expected, counts))
    return list(found.values())


def _hidden(rule, arguments, share, random):
    def hide(meta):
        return Meta([-1 if random.random() < share else dim for dim in meta.shape], meta.dtype)

    result = []
    for parameter, value in zip(rule.signature.parameters, arguments, strict=True):
        if isinstance(parameter, Input):
            value = map_leaves(hide, value, Meta)
        elif parameter.name in rule.signature.operands and "int" in parameter.type and value is not None:
            dtype = (parameter.operand_dtypes or ("int64",))[-1]
            meta = Meta([len(value)] if isinstance(value, tuple) else [], dtype)
            is_plain = not (parameter.ranks or parameter.variable)
            value = Fed(meta, value) if is_plain and random.random() < share / 3 else value
        result.append(value)
    return tuple(result)


def drawn_calls(rule, count, random):
    """Valid calls, each also with one size changed, and two calls that break each check. None holds data."""
    drawer = Drawer(rule, [dtype for dtype in DTYPES if dtype in cpp.PADDLE_DTYPES and dtype != "string"])
    valid = [drawer.valid(random).arguments for _ in range(count)]
    invalid = [drawer.invalid(random, check).arguments for check in drawer.checks() for _ in range(2)]

    def resized(meta):
        at = random.randrange(2 * len(meta.shape) + 1)
        return Meta(
            [random.randrange(6) if at == axis else dim for axis, dim in enumerate(meta.shape)], meta.dtype
        )

    calls = [*valid, *invalid, *[map_leaves(resized, call, Meta) for call in valid]]
    return [call for call in (_as_passed(rule, call) for call in calls) if call is not None]


def _as_passed(rule, arguments):
    """The call with floats of 32 bits and tensors without elements, or None if C++ cannot make it."""
    passed = []
    for parameter, value in zip(rule.signature.parameters, arguments, strict=True):
        names = leaves(value, str) if "dtype" in getattr(parameter, "type", "") else []
        if any(
            dtype not in cpp.PADDLE_DTYPES for dtype in [*names, *[one.dtype for one in leaves(value, Meta)]]
        ):
            return None
        if any(abs(number) >= 1 << 63 for number in leaves(value, int)):
            return None
        value = map_leaves(lambda meta: Meta(meta.shape, meta.dtype), value, Meta)
        passed.append(map_leaves(lambda number: float(str(np.float32(number))), value, float))
    return tuple(passed)


def verdict(trial, answer, random):
    """SHARPER if the answer says more than the rule's and no sizes are found that belie it, WEAKER if less."""
    expected = trial.expected
    if answer.error and answer.error not in REFUSALS:
        return WRONG
    if answer.error and expected.error:
        is_same = answer.error == expected.error and expected.message in answer.message
        return SAME if is_same or trial.is_open else WRONG
    if answer.outputs == expected.outputs:
        return SAME
    for arguments in _fillings(trial, random):
        try:
            if not _covers(answer, rule_answer(trial.rule, arguments)[0]):
                return WRONG
        except InputError:
            continue
    return SHARPER if _covers(expected, answer) else WEAKER if trial.is_open else WRONG


def _fillings(trial, random):
    """The original call, and others with numbers for what is hidden."""
    yield trial.original
    sizes = [0, 1, 2, 3, 4, 6, *[dim for meta in leaves(trial.original, Meta) for dim in meta.shape]]
    for _ in range(40 * trial.is_open):
        yield tuple(
            map_leaves(lambda _: random.randrange(-3, 6), value.value, int)
            if isinstance(value, Fed)
            else map_leaves(
                lambda meta: Meta(
                    [random.choice(sizes) if dim == -1 else dim for dim in meta.shape], meta.dtype
                ),
                value,
                Meta,
            )
            for value in trial.arguments
        )


def judged(program, tried, random):
    """Each trial with its answer and its verdict."""
    answers = program.answers([(trial.rule, trial.arguments, trial.counts) for trial in tried])
    return [
        (trial, answer, verdict(trial, answer, random)) for trial, answer in zip(tried, answers, strict=True)
    ]
