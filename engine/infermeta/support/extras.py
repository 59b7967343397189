"""How to get the packages that only some uses need."""


def install_advice(extra: str) -> str:
    """`extra` is one of the optional dependencies in pyproject.toml. infermeta itself is on no package index."""
    return f"install it with `pip install '.[{extra}]'` in a clone of infermeta"
