"""Generated C++, built against a stand-in for Paddle's headers. It is one program, as g++ is slow to start."""

import shutil
import subprocess
from pathlib import Path
from random import Random

import pytest

from infermeta.generate import custom_op
from infermeta.generate.header import header_text
from infermeta.language.evaluate.rule import Registry
from infermeta.language.evaluate.signature import Input
from infermeta.language.loading import load_files
from infermeta.meta import Meta, parse_meta
from support import generated_code as code

pytestmark = pytest.mark.skipif(shutil.which("g++") is None, reason="needs g++")

OWN = ["own.gate", "own.keywords", "own.numbers", "own.lists", "own.sizes", "own.composed"]
SHIPPED = ["paddle.scatter", "paddle.matmul", "paddle.squeeze"]
# It is built, but the rule is too slow on symbolic calls to be asked.
FED = "paddle.reshape"
CUSTOM_CALLS = """
#include "custom.h"
template <typename Call>
void Print(const Call& call) {
  try {
    std::cout << infermeta::support::Attribute(call()) << "\\n";
  } catch (const common::enforce::EnforceNotMet& error) {
    std::cout << error.what() << "\\n";
  }
}
void Extra() {
  using namespace infermeta;
  using Shape = std::vector<int64_t>;
  Print([] { return GateInferShape({-1, 6}, {}, 0.7f); });
  Print([] { return GateInferShape({2, -1}, Shape{4}, 0.1f); });
  Print([] { return GateInferShape({2, 5}, {}, 0.1f); });
  Print([] { return GateInferDtype(phi::DataType::FLOAT16, {}, 0.1f); });
  Print([] { return GateInferDtype(phi::DataType::INT8, {}, 0.1f); });
  Print([] { return GateInferDtype(phi::DataType::FLOAT16, phi::DataType::FLOAT32, 0.1f); });
  Print([] { return SqueezeInferShape({-1, 2}, {0}); });
}
"""


@pytest.fixture(scope="module")
def registry():
    registry = Registry()
    load_files(registry, [Path(__file__).parent / "own_rules.yaml"])
    return registry


@pytest.fixture(scope="module")
def program(registry, tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    custom = [registry.rule("own.gate"), registry.rule("paddle.squeeze")]
    (folder / "custom.h").write_text(header_text(custom, custom_op))
    return code.Program(
        folder, [registry.rule(op) for op in [*OWN, *SHIPPED, FED]], code.STAND_IN, CUSTOM_CALLS
    )


def random_call(rule, random):
    """Its shapes are much alike, so that many such calls are valid."""
    common = [random.choice([0, 1, 2, 2, 4, 6]) for _ in range(random.choice([0, 1, 2, 2, 3]))]

    def tensor(parameter):
        shape = [random.randrange(4) if random.random() < 0.15 else dim for dim in common]
        dtypes = [dtype for dtype in ("float32", "int64", "uint8") if dtype in parameter.dtypes]
        dtype = (
            "bool" if random.random() < 0.04 else dtypes[0] if parameter.variable else random.choice(dtypes)
        )
        return Meta(shape[:1] if parameter.name in ("index", "bias") else shape, dtype)

    def attribute(kind, choices):
        if kind.startswith("list["):
            return tuple(attribute(kind[5:-1], None) for _ in range(random.randrange(4)))
        values = {
            "int": [-3, -1, 0, 1, 1, 2, 2, 4],
            "float": [0.7, 0.1, 0.3, -1.5, 2.5],
            "number": [2, -2.5, True],
            "bool": [False, True],
            "str": [*(choices or ()), "", "ab,c"],
        }
        return random.choice(values[kind])

    def argument(parameter):
        if parameter.default is None and random.random() < 0.5:
            return None
        if not isinstance(parameter, Input):
            return attribute(parameter.type, parameter.choices)
        count = random.randrange(4)
        return tuple(tensor(parameter) for _ in range(count)) if parameter.is_list else tensor(parameter)

    return tuple(map(argument, rule.signature.parameters))


@pytest.mark.parametrize("op", OWN + SHIPPED)
def test_it_answers_as_the_rule_does(op, registry, program):
    rule, random = registry.rule(op), Random(0)
    trials = code.trials(rule, [random_call(rule, random) for _ in range(30)], random)
    judged = code.judged(program, trials, random)
    assert sum(answer.error is None for _, answer, _ in judged) >= 10
    faults = [
        f"{verdict}: {trial}\n{trial.expected}\n{answer}"
        for trial, answer, verdict in judged
        if verdict in (code.WEAKER, code.WRONG)
    ]
    assert not faults, "\n".join(faults[:3])


def answer(program, rule, *arguments, **named):
    def read(value):
        if isinstance(value, list):
            return tuple(map(read, value))
        return parse_meta(value) if isinstance(value, str) and "[" in value else value

    bound = rule.signature.bind(list(map(read, arguments)), {key: read(one) for key, one in named.items()})
    return program.answers([(rule, bound, [1] * len(rule.outputs))])[0]


@pytest.mark.parametrize(
    ("x", "index", "updates", "expected"),
    [
        ("8, 2", "2", "5, 2", "ValueError"),
        ("-1, -1", "-1", "5, 3", [-1, 3]),
        ("8, 2", "-1", "5, 3", "ValueError"),
        ("0, 2", "1", "1, 2", "IndexError"),
        ("0, 2", "-1", "-1, 2", [0, 2]),
        # Each check is open on its own, but the index cannot be both empty and 3 long.
        ("0, 2", "-1", "3, 2", "ValueError"),
        ("...", "3", "3, 2", None),
    ],
)
def test_a_check_is_skipped_only_where_it_is_open(x, index, updates, expected, registry, program):
    got = answer(
        program, registry.rule("paddle.scatter"), f"float32[{x}]", f"int64[{index}]", f"float32[{updates}]"
    )
    assert (got.error or got.outputs[0][1]) == expected


def test_a_message_stays_text(registry, program):
    got = answer(program, registry.rule("own.keywords"), "bool[]", int=2, x=2, template=False)
    assert got == code.Answer(None, "IndexError", '100% of "2" is \\ {2}??/ für %s\n?')


def test_many_open_sizes_keep_the_rank(registry, program):
    got = answer(program, registry.rule("own.sizes"), ["float32[-1, -1, 3]"] * 40, 2)
    assert got.outputs[0] == ("float32", [2, -1, -1, 3])
    got = answer(
        program, registry.rule("paddle.matmul"), *[f"float32[{'-1, ' * 8}3]", f"float32[{'-1, ' * 8}5]"]
    )
    assert got.outputs == [("float32", [-1] * 8 + [5])]
    shape = code.Fed(Meta([6], "int64"), (-1,) * 6)
    assert answer(program, registry.rule(FED), "float32[-1, 64]", shape).outputs == [("float32", [-1] * 6)]


def test_a_custom_op_gets_shapes_and_dtypes_apart(program):
    lines = subprocess.run([program.path], input="Extra", capture_output=True, text=True, check=True).stdout
    assert lines.splitlines()[:-1] == [
        "[[-1, 3], [7]]",
        "[[2, 4], [1]]",
        "the last axis has the odd size 5",
        "[float16, int64]",
        "x is int8, not one of [bfloat16, float16, float32, float64]",
        "bias is float32, but must be float16 like x",
    ]
    assert lines.splitlines()[-1].startswith("The rank of an output depends on a size")


@pytest.mark.parametrize(
    ("shape", "error", "verdict"),
    [
        ([-1, 2], None, "same"),
        ([-1, -1], None, "weaker"),
        ([8, 2], None, "wrong"),
        (None, "ValueError", "wrong"),
    ],
)
def test_the_comparison_tells_a_wrong_answer(shape, error, verdict, registry):
    rule, hidden = registry.rule("paddle.relu"), (Meta([-1, 2], "float32"),)
    trial = code.Trial(rule, hidden, (Meta([8, 2], "float32"),), *code.rule_answer(rule, hidden))
    assert code.verdict(trial, code.Answer(shape and [("float32", shape)], error), Random(0)) == verdict
