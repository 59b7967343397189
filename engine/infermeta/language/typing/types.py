"""The types of expressions, spelt as in a rule file: int, float, bool, str, dtype, tensor, graph, list[...].

`number` is an int or a float, `none` is the type of None, and `any` fits everywhere. Whether an optional value
is present is no part of its type: the linter finds a use of an absent one, with an input that shows it.
"""

NUMBERS = ("bool", "int", "number", "float")


def type_of(value: object) -> str:
    if isinstance(value, tuple):
        return list_of(common([type_of(item) for item in value]))
    return {bool: "bool", int: "int", float: "float", str: "str", type(None): "none"}.get(type(value), "any")


def list_of(item: str) -> str:
    return f"list[{item}]"


def item_of(kind: str) -> str | None:
    """None where the type has no items."""
    return kind[5:-1] if kind.startswith("list[") else kind if kind in ("any", "str") else None


def fits(given: str, wanted: str) -> bool:
    if given == wanted or given == "any" or wanted in ("any", "T"):
        return True
    if given in NUMBERS and wanted in NUMBERS:
        return given != "float" or wanted == "number" if wanted != "bool" else given != "float"
    if wanted.startswith("list["):
        item = item_of(given)
        return item is not None and fits(item, wanted[5:-1])
    return {given, wanted} in ({"str", "dtype"}, {"tensor", "type"})


def common(kinds: list[str]) -> str:
    """The type of a value that may have any of these."""
    distinct = set(kinds) - {"none"}
    if len(distinct) <= 1:
        return distinct.pop() if distinct else "none" if kinds else "any"
    if distinct <= set(NUMBERS):
        return "int" if distinct == {"bool", "int"} else "number"
    if all(kind.startswith("list[") for kind in distinct):
        return list_of(common([kind[5:-1] for kind in distinct]))
    return "any"


def comparable(left: str, right: str) -> bool:
    if left.startswith("list[") and right.startswith("list["):
        return comparable(left[5:-1], right[5:-1])
    return fits(left, right) or fits(right, left) or "none" in (left, right)


def named(kind: str) -> str:
    """The type with its article, for a message."""
    return "None" if kind == "none" else f"{'an' if kind[0] in 'ai' else 'a'} {kind}"
