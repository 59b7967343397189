"""`duplicate` names the shipped helper that a file repeats."""

import re

import pytest

from infermeta.language.evaluate.rule import Registry
from infermeta.language.loading import examine_files
from infermeta.lint.copies import check_copies
from support.rule_text import write_rules

NOT_EMPTY = "that: 'x.shape[0] > 0 or is_empty(ids.shape)'"


@pytest.mark.parametrize(
    ("helper", "named"),
    [
        ("up(a, b): {return: (a + b - 1) // b}", ["ceil_div"]),
        ("up(step, size): {let: {top: size + step - 1}, return: top // step}", ["ceil_div"]),
        ("ceil_div(a, b): {return: (a + b - 1) // b}", ["ceil_div"]),
        ("void(s): {return: any(0 == n for n in s)}", ["is_empty"]),
        ("at(a, n): {require: [{id: mine, that: -n <= a < n}], return: a + n if a < 0 else a}", ["axis_in"]),
        ("back(x): {return: 'prim.cast(prim.reshape(x, []), x.dtype)'}", []),
        ("halves(x): {return: '[(x.shape[0] + x.rank - 1) // x.rank, 2]'}", ["ceil_div"]),
        (
            f"f(x, ids): {{require: [{{id: r, that: x.rank > 0}}, {{id: empty-axis, {NOT_EMPTY}}}]}}",
            ["indexable"],
        ),
        (f"f(x, ids): {{require: [{{id: r, that: x.rank > 0}}, {{id: no-rows, {NOT_EMPTY}}}]}}", []),
        (
            "at(a, n): {require: [{id: a, that: -n <= a < n, raise: TypeError}], return: a + n if a < 0 else a}",
            [],
        ),
        ("at(a, n): {require: [{id: a, that: -n <= a <= n}], return: a + n if a < 0 else a}", []),
        ("at(a, n): {return: a + n if a < 0 else a}", []),
        ("up(a, b): {return: (a + b - 1) // a}", []),
        ("up(a, b): {return: (a + b - 1.0) // b}", []),
        ("void(s, m): {return: any(m == 0 for n in s)}", []),
        ("up(a, b): {return: 'ceil_div(a, b)'}", []),
        ("up(a, b): {return: (a + b - 1) // b, silence: [{code: duplicate, reason: r}]}", []),
        ("is_empty(s): {return: len(s) == 0}\n  void(s): {return: any(n == 0 for n in s)}", []),
    ],
)
def test_a_copy_is_told_from_what_only_looks_like_one(tmp_path, helper, named):
    registry = Registry()
    contents, problems = examine_files(registry, [write_rules(tmp_path, f"helpers:\n  {helper}")])
    assert not problems
    findings = check_copies(registry, contents.values())
    assert [re.search(r"shipped helper (\w+)\(", finding.message)[1] for finding in findings] == named
