import pytest

from infermeta.planner import planner


@pytest.fixture(autouse=True)
def poison(monkeypatch):
    monkeypatch.setenv("INFERMETA_POISON", "1")


@pytest.fixture(params=["tiny", "tuned"])
def path(request, monkeypatch):
    """Sends programs of any size to the shared kernels, or to the fused and tuned ones."""
    monkeypatch.setattr(planner, "TUNED_FROM", 0 if request.param == "tuned" else 1 << 62)
