import gc
import os

import pytest

from infermeta.ir.ops import Function
from infermeta.ir.verifier import verify
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.planner import constants
from infermeta_numba.shared.native import processes
from support.kernels import is_sampled, use_reference

# The heap grows to millions of objects, and at the usual rate the collector walks them again and again.
gc.set_threshold(100_000, 20, 100)
# Tests replace parts of the planner, which no key would show.
os.environ.setdefault("INFERMETA_PLAN_CACHE_MB", "0")
# The tests use all the cores as it is.
processes.KERNELS_PER_PROCESS = 1 << 30


@pytest.fixture(autouse=True)
def only_shipped_rules():
    """Rule files that one test loads must not reach the next."""
    yield
    DEFAULT.forget_files()


@pytest.fixture
def without_compiling(monkeypatch):
    use_reference(monkeypatch)


@pytest.fixture
def compiling_a_sample(op, monkeypatch):
    if not is_sampled(op):
        use_reference(monkeypatch)


@pytest.fixture(autouse=True, scope="session")
def verified_functions():
    """Each function is verified as it was written, and again after each pass over it."""

    def verified(one_pass):
        def run(*arguments):
            for function in (*arguments, result := one_pass(*arguments)):
                if isinstance(function, Function):
                    verify(function)
            return result

        return run

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(constants, "fold_constants", verified(constants.fold_constants))
        yield


def pytest_collection_modifyitems(items):
    """A known gap names the failure that it expects, or a crash would pass for it."""
    for item in items:
        for mark in item.iter_markers("xfail"):
            if mark.kwargs.get("raises") in (None, Exception, BaseException) or not mark.kwargs.get("strict"):
                raise pytest.UsageError(f"{item.nodeid}: an xfail must be strict, and say what it raises")
