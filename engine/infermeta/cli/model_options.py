"""The flags that say what is known of a model's inputs, which `check`, `solve` and `diff` share."""

import argparse
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

import infermeta
from infermeta.cli.typed_call import Typed, read_value
from infermeta.graph.model import Graph
from infermeta.graph.pinning import chosen_inputs
from infermeta.graph.report import Report
from infermeta.language.evaluate.rule import DEFAULT
from infermeta.meta import Meta, parse_meta
from infermeta.support.errors import InputError

if TYPE_CHECKING:
    from infermeta.solving.pins import Refused

_Said = TypeVar("_Said")
_SIZES = re.compile(r"\s*(\w+)\s*=\s*([0-9]{1,30}(?:\s*:\s*[0-9]{1,30})*)\s*")
# A truth value, or a number that is no size.
_NO_DIM = re.compile(r"(?i)(^|[\[(,])\s*(true|false|-?\d*\.\d+)\s*($|[\]),])")


def add_input_options(parser: argparse.ArgumentParser) -> None:
    for flag, form, text in (
        (
            "--input",
            "NAME=[DIMS]",
            "pin or name the dims of an input, or of all that match: 'past_*=[1,?,n,?]'",
        ),
        ("--value", "NAME=ELEMENTS", "pin the elements of an input: flag=true, 'scales=[1,1,2,2]'"),
        ("--assume", "FACT", "add a fact: 'seq <= 128'"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=form, help=text)
    parser.add_argument(
        "--allow-empty", action="store_true", help="do not assume that input dims are at least 1"
    )


def checked(graph: Graph, arguments: argparse.Namespace, grad: int = 0) -> Report:
    return infermeta.check(
        graph,
        inputs=given_shapes(graph, arguments),
        values=given_values(arguments),
        assume=arguments.assume,
        allow_empty=arguments.allow_empty,
        grad=grad,
    )


def nearest_to_pins(graph: Graph, arguments: argparse.Namespace) -> "Refused | None":
    """For a check that failed: the sizes of --input that are at fault, if any are."""
    if not arguments.input:
        return None
    from infermeta.solving.pins import refused_pins

    chosen = chosen_inputs(graph, given_shapes(graph, arguments), given_values(arguments))
    return refused_pins(DEFAULT, graph, chosen, arguments.assume, arguments.allow_empty)


def read_sizes(flag: str, texts: Iterable[str], form: str) -> dict[str, list[int]]:
    """Each text lists dims, as in `batch=1:8:32, height=224`."""
    found: dict[str, list[int]] = {}
    for item in (item for text in texts for item in text.split(",") if item.strip()):
        match = _SIZES.fullmatch(item)
        if match is None or (":" in match[2] and ":" not in form):
            raise InputError(f"{flag} {item.strip()}: write it like {form}")
        if match[1] in found:
            raise InputError(f"{flag}: {match[1]} is given twice")
        found[match[1]] = list(map(int, match[2].split(":")))
    return found


def sizes_at(arguments: argparse.Namespace) -> dict[str, int]:
    return {name: size for name, (size,) in read_sizes("--at", arguments.at, "height=224").items()}


def given_shapes(graph: Graph, arguments: argparse.Namespace) -> dict[str, Meta]:
    return _in_order(_read_input(graph, text) for text in arguments.input)


def given_values(arguments: argparse.Namespace) -> dict[str, Typed]:
    return _in_order(map(_read_elements, arguments.value))


def _in_order(pairs: Iterable[tuple[str, _Said]]) -> dict[str, _Said]:
    """What is said again takes the place of its last mention, which matters where patterns overlap."""
    found: dict[str, _Said] = {}
    for name, given in pairs:
        found.pop(name, None)
        found[name] = given
    return found


def _read_input(graph: Graph, text: str) -> tuple[str, Meta]:
    """Takes `x=[1,h]`, `x=float32[1,h]`, `x=(1,h)` and `x=1,h`."""
    name, _, given = (part.strip() for part in text.partition("="))
    if not name or not given:
        raise InputError(f"--input {text}: write it like 'x=[1,3,h,w]'")
    declared = graph.inputs.get(name)
    is_lone = isinstance(declared, Meta) and declared.shape in ((), (1,)) and re.fullmatch(r"-?\d+", given)
    if ("=" not in given and _NO_DIM.search(given)) or (is_lone and given not in ("1", "-1")):
        raise InputError(f"--input {text}: --input takes a shape; to pin the elements, write --value {text}")
    given = given if "[" in given else f"[{given.strip('()')}]"
    try:
        return name, parse_meta(f"?{given}" if given.startswith("[") else given)
    except InputError as error:
        raise InputError(f"--input {text}: {error}") from None


def _read_elements(text: str) -> tuple[str, Typed]:
    name, _, given = (part.strip() for part in text.partition("="))
    if not name or not given:
        raise InputError(f"--value {text}: write it like flag=true; to list values, use --values")
    return name, read_value(name, given)
