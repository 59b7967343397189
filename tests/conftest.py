import pytest

from infermeta.language.evaluate.rule import DEFAULT


@pytest.fixture(autouse=True)
def only_shipped_rules():
    """Rule files that one test loads must not reach the next."""
    yield
    DEFAULT.forget_files()
