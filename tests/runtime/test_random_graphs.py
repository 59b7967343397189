"""One compiled graph must give what NumPy gives at every size, 0 and 1 included, in any order of calls.

INFERMETA_SEEDS=1000:3000 tries those seeds in place of the usual few. Add `-k small` or `-k large` for one kind.
"""

import os

import pytest

from support.random_graphs import check_graph


def seeds(usual):
    chosen = os.environ.get("INFERMETA_SEEDS")
    return pytest.mark.parametrize("seed", range(*map(int, chosen.split(":"))) if chosen else usual)


@pytest.fixture(autouse=True)
def poison(monkeypatch):
    monkeypatch.setenv("INFERMETA_POISON", "1")


@seeds(range(60))
def test_a_small_graph_agrees_with_numpy(seed, tmp_path):
    check_graph(seed, tmp_path)


# Each costs seconds of compiling. These few hold a product, a softmax, reductions, reshapes and a size from data.
@seeds([2, 5, 13, 18])
def test_a_large_graph_agrees_with_numpy(seed, tmp_path):
    check_graph(seed, tmp_path, large=True)
