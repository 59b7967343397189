import math

import pytest
import yaml

from infermeta.support import yaml_document
from infermeta.support.yaml_document import YamlError, read_yaml


@pytest.fixture(params=["C", "Python"])
def read(request, tmp_path, monkeypatch):
    if request.param == "Python":
        monkeypatch.setattr(yaml_document, "_LOADER", yaml.SafeLoader)

    def read(content):
        path = tmp_path / "file.yaml"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_yaml(path)

    return read


def test_scalars_mean_what_people_mean(read):
    data = read("[no, on, y, TRUE, False, 1e-5, -.inf, 010, 1:30, 2024-01-02, ~, None, '1', 1_000]").data
    assert data == [
        "no",
        "on",
        "y",
        True,
        False,
        1e-5,
        -math.inf,
        10,
        "1:30",
        "2024-01-02",
        None,
        "None",
        "1",
        1000,
    ]
    assert type(data[7]) is int


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_encodings_and_line_ends_read_like_a_clean_file(read, encoding):
    document = read("a: é\r\nb:\r\n  - x\r\n".encode(encoding))
    assert document.data == {"a": "é", "b": ["x"]}
    assert document.place(("b", 0)) == (3, 5)


def test_places(read):
    document = read('a: >-\n  foo +\n  bar\nb: "x\\"y z"\nc: é u\n  v # hi\nd: [1, {e: 2}]\n')
    assert document.place(("a",)) == (2, 3)
    assert document.place_in(("a",), 6) == (3, 3)
    assert document.place_in(("a",), 9) == (3, 6)
    assert document.place(("b",)) == (4, 5)
    assert document.place_in(("b",), 4) == (4, 10)
    assert document.place_in(("c",), 4) == (6, 3)
    assert document.place(("d", 1, "e")) == (7, 12)
    assert document.place(("d", 1, "e"), key=True) == (7, 9)
    assert document.place(("d", 5, "absent")) == (7, 1)
    assert (document.comment_after(("c",)), document.comment_after(("b",))) == ("# hi", None)


def test_aliases_and_merges(read):
    assert read("a: &k {x: 1, y: 2}\nb: {<<: *k, y: 3}\n---\n").data["b"] == {"x": 1, "y": 3}


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\nb: 2\na: 3", 3, "given twice (first on line 1)"),
        ("a:\n\tb: 1", 2, "indent with spaces"),
        ("a:\n\xa0\xa0b: 1", 2, "U+00A0"),
        ("a:\xa01\nb: 2", 1, "U+00A0"),
        ("```yaml\na: 1\n```", 1, "Markdown fence"),
        ("a:\n  else: x is: bad", 2, "': ' in unquoted text"),
        ("a: [1, 2] + x\nb: 1", 1, "starts with [ and goes on"),
        ("a: {x} rows", 1, "starts with { and goes on"),
        ("a: 'x' in y", 1, "starts with ' and goes on"),
        ("a: {shape: x.shape[1:]}", 1, "put the item in quotes"),
        ("a: [1, 2\nb: 3", 1, "not closed"),
        ("a: item #3 of x", 1, "drops '#3 of x'"),
        ("a: 1\nb:2\nc: 3", 2, "space after the colon"),
        ("a:\n    b: 1\n  c: 2", 3, "indentation"),
        ('a: "x\nb: 1', 1, "close the quote"),
        ("a: !!python/name:os.system", 1, "tags are not supported"),
        ("a: &a [*a]", 1, "no earlier &a"),
        ("a: 1\n---\nb: 2", 3, "second YAML document"),
        ("a: 1\nb: \x07", 2, "U+0007"),
        (b"a: 1\nb: \xe9t\xe9", 2, "save the file as UTF-8"),
        pytest.param("[" * 5000, 1, "limit of 64 levels", id="nesting"),
        pytest.param(LAUGHS, 15, "aliases stand for more than", id="laughs"),
    ],
)
def test_a_failure_names_its_line_and_cause(read, text, line, words):
    with pytest.raises(YamlError) as caught:
        read(text)
    assert words in caught.value.message
    assert caught.value.line == line


def test_size_limit(read, monkeypatch):
    monkeypatch.setattr(yaml_document, "MAX_BYTES", 10)
    with pytest.raises(YamlError, match="over the limit"):
        read("a: 12345678901")
