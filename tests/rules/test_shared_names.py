"""Which helpers, templates and dtype groups a rule file can reach."""

from pathlib import Path

import numpy as np
import pytest

import infermeta as im
from infermeta.language.evaluate.rule import DEFAULT, Registry
from infermeta.language.registry import shipped
from infermeta.language.syntax.reader import read_rule_file
from infermeta.language.typing.typecheck import check_file

# A line holds a dialect, a section, a name, and a helper's parameters. Lines are added, and never changed.
RELEASED = [line.split() for line in (Path(__file__).parent / "released_names.txt").read_text().splitlines()]


def load(folder, dialect, body="", name="rules"):
    path = folder / f"{name}.yaml"
    path.write_text(f"format: 1\ndialect: {dialect}\n{body}")
    im.load_rules(path)
    return str(path)


class Narrowed(Registry):
    """Holds only the dialects that one of them may use."""

    def __init__(self, dialect):
        super().__init__()
        self.allowed = (dialect, shipped.COMMON, "prim")

    def definition(self, name):
        return super().definition(name) if name.split(".")[0] in self.allowed else None

    def template(self, name):
        return super().template(name) if name.split(".")[0] in self.allowed else None


@pytest.mark.parametrize("dialect", shipped.dialects())
def test_no_shipped_dialect_uses_another(dialect):
    registry = Narrowed(dialect)
    for file in shipped.files_of(dialect):
        content = read_rule_file(file)
        assert not list(check_file(registry, content))
        assert all(registry.find(op) for op in content.roles.values())


def test_a_shipped_file_does_not_see_the_names_of_another_dialect():
    for dialect, find, name in [
        ("paddle", DEFAULT.helper_spec, "lp_norm"),
        ("prim", DEFAULT.group, "numbers_1"),
    ]:
        assert find(name, shipped.files_of("onnx")[0])
        assert find(name, shipped.files_of(dialect)[0]) is None


def test_common_is_no_dialect_until_a_file_of_a_user_makes_it_one(tmp_path):
    assert "common" not in dir(im.ops)
    load(tmp_path, "common", "ops: {same: {extends: paddle.relu}}")
    assert im.ops.common.same(np.ones(1)).tolist() == [1]


@pytest.mark.parametrize("own", ["demo", "prim", "onnx", "paddle", "common", "com_microsoft", "ai_onnx_ml"])
def test_released_names_stay_with_their_parameters(tmp_path, own):
    file = load(tmp_path, own)
    expected = {}
    for dialect, section, name, *parameters in sorted(RELEASED, key=lambda line: line[0] != own):
        if section == "templates":
            assert DEFAULT.template(f"{dialect}.{name}"), name
        else:
            expected.setdefault((section, name), parameters)
    for (section, name), parameters in expected.items():
        found = DEFAULT.has_group(name, file) if section == "dtypes" else DEFAULT.helper_spec(name, file)
        assert found, name
        assert section == "dtypes" or list(found.parameters) == parameters, name


@pytest.mark.parametrize("own", ["demo", "onnx", "paddle", "common"])
def test_another_file_of_a_user_hides_all_helpers_but_those_released_in_prim_or_the_dialect(tmp_path, own):
    names = DEFAULT.names("helpers")
    other = load(
        tmp_path, "other", "helpers:\n" + "".join(f"  {name}(x): {{return: x}}\n" for name in names), "other"
    )
    file = load(tmp_path, own)
    ahead = {
        name for dialect, section, name, *_ in RELEASED if section == "helpers" and dialect in (own, "prim")
    }
    hidden = {name for name in names if DEFAULT.helper_spec(name, file).location.file == other}
    assert not hidden & ahead
    assert hidden >= {name for _, section, name, *_ in RELEASED if section == "helpers"} - ahead
    assert hidden >= set(DEFAULT.names("helpers", shipped.COMMON)) - ahead


@pytest.mark.parametrize(
    "shapes", [[(3,), (3,)], [(2, 3), (3,)], [(3,), (2, 3, 4)], [(2, 1, 2, 3), (5, 3, 4)]]
)
@pytest.mark.parametrize("dtype", ["float16", "float64", "int32"])
def test_the_product_operator_is_that_of_numpy(shapes, dtype):
    x, y = (np.arange(np.prod(shape)).reshape(shape).astype(dtype) for shape in shapes)
    np.testing.assert_array_equal(im.jit(lambda x, y: x @ y)(x, y), x @ y, strict=True)


def test_a_file_of_a_user_keeps_its_meaning_in_a_dialect_that_was_shipped_later(tmp_path):
    taken = [name.partition(".")[2] for name in DEFAULT.names("templates", "com_microsoft")]
    ops = DEFAULT.names("ops", "com_microsoft")
    before = {op: DEFAULT.rule(op).spec for op in ops if op != "com_microsoft.Gelu"}
    body = "ops:\n  Mine: {extends: onnx.Neg, aliases: [Gelu]}\n"
    body += "".join(f"  {name}: {{extends: Mine}}\n  heir_{name}: {{extends: {name}}}\n" for name in taken)
    file = load(tmp_path, "com_microsoft", body)
    for name in ["Gelu", *[f"heir_{name}" for name in taken]]:
        assert getattr(im.ops.com_microsoft, name)(np.ones(1, "float32")).tolist() == [-1]
    assert before == {op: DEFAULT.rule(op).spec for op in before}
    for name in DEFAULT.names("helpers", "onnx"):
        assert "com_microsoft" not in DEFAULT.helper_spec(name, file).location.file
