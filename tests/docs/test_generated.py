import json
import runpy

import pytest
from jsonschema import Draft202012Validator

from infermeta.support.yaml_document import read_yaml
from support.command import ROOT, UNET


def test_the_op_reference_and_the_schemas_are_current():
    generated = runpy.run_path(str(ROOT / "docs" / "generate.py"))["generated_files"]()
    stored = {
        path.relative_to(ROOT).as_posix(): path.read_text("utf-8")
        for folder in ("docs/ops", "schemas")
        for path in (ROOT / folder).iterdir()
    }
    stale = [name for name in generated.keys() | stored.keys() if generated.get(name) != stored.get(name)]
    assert not stale, "run `make docs`"


@pytest.mark.parametrize(
    ("schema", "sample", "misspelt"),
    [
        ("rules", ROOT / "examples" / "gate.yaml", ("require", "requires")),
        ("rules", ROOT / "rules" / "infermeta_rules" / "onnx" / "slicing.yaml", ("shape", "form")),
        ("graph", UNET, ("attrs", "attributes")),
    ],
)
def test_a_schema_takes_a_real_file_and_refuses_a_misspelt_key(schema, sample, misspelt):
    validator = Draft202012Validator(json.loads((ROOT / "schemas" / f"{schema}.schema.json").read_text()))
    content = read_yaml(sample).data
    validator.validate(content)
    assert not validator.is_valid(json.loads(json.dumps(content).replace(*[f'"{key}"' for key in misspelt])))
