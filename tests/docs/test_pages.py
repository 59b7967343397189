"""Runs the examples of the README and the manual.

Each page runs from top to bottom in a folder that has `examples/`, the files in tests/docs/files, and a
`model.onnx` that takes the array `image`.
- A `python` block runs in the page's namespace, and so do the test functions that it defines.
- A `python` or `cpp` block whose first line is a comment with a file's name is saved under that name, and not run.
- A `yaml` block must parse. One that starts with `format:` must load, and a first line `# NAME` saves it under that
  name, or compares it with the file that is there.
- A line `$ infermeta ...` must print the lines below it, in which `...` stands for anything.
  So must a line `$ python ...`, which builds with Paddle. Each is passed over without the framework that it needs.
- A line `infermeta ...` of an `sh` block must succeed, if it names something in `examples/`.
"""

import doctest
import importlib.util
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from onnx.helper import make_node

import infermeta as im
from infermeta.support.yaml_document import read_yaml
from support.command import ROOT, command, save_model

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
INFERMETA = r"(?:\S*/)?infermeta "


def run_python(text, namespace):
    before = set(namespace)
    exec(text, namespace)
    for name in sorted(set(namespace) - before):
        if name.startswith("test_"):
            namespace[name]()


def run_yaml(text):
    if named := re.match(r"# (\S+\.yaml)\n", text):
        path = Path(named[1])
        if path.exists():
            assert path.read_text() == text[named.end() :]
            return
    else:
        path = Path("unnamed.yaml")
    path.write_text(text)
    content = read_yaml(path).data
    # A named file is put to use by the commands after it, and may have a fault on purpose.
    if not named and "format" in content:
        if "dialect" in content:
            im.load_rules(path)
        else:
            assert im.check(im.load(path)).ok


def run_commands(text):
    for line, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
        words = shlex.split(line, comments=True)
        oracle = words[words.index("--against") + 1] if "fuzz" in words and "--against" in words else None
        if words[:1] == ["python"] and importlib.util.find_spec("paddle"):
            done = subprocess.run([sys.executable, *words[1:]], capture_output=True, text=True)
            assert doctest.OutputChecker().check_output(shown, done.stdout, doctest.ELLIPSIS), done.stderr
        elif re.match(INFERMETA, line) and (oracle is None or importlib.util.find_spec(oracle)):
            status, out, err = command(*words[1:])
            assert doctest.OutputChecker().check_output(shown, out + err, doctest.ELLIPSIS) or (
                not shown and status == 0
            ), f"$ {line}\n{out}{err}"


def run_script(text):
    for line in text.splitlines():
        if re.match(INFERMETA, line) and "examples/" in line:
            assert command(*shlex.split(line, comments=True)[1:]).status == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_do_what_the_page_shows(page, tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parent / "files", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    save_model(
        tmp_path / "model.onnx", [make_node("Relu", ["image"], ["scores"])], {"image": ["n", 3]}, ["scores"]
    )
    namespace = {"__name__": "page", "image": np.ones((2, 3), np.float32)}
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if named := re.match(r"(?:#|//) (\S+\.(?:py|cc))\n", text):
            Path(named[1]).write_text(text)
        elif language == "python":
            run_python(text, namespace)
        elif language == "yaml":
            run_yaml(text)
        else:
            run_commands(text)
            if language in ("sh", "bash"):
                run_script(text)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", BLOCK.sub("", page.read_text("utf-8")))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_a_wrong_output_fails():
    with pytest.raises(AssertionError):
        run_commands("$ infermeta infer paddle.relu [2]\nout  float32[3]\n")
