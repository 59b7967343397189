"""Between a node's ports and a rule's arguments and outputs. The checker and the runtime share it."""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import TypeVar

from infermeta.graph.model import Constant, Node, Port, port_names
from infermeta.graph.strict_nodes import check_attributes
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import REQUIRED, Input
from infermeta.language.evaluate.tensor import Arguments
from infermeta.meta import Meta, raw_meta
from infermeta.symbolic.unknown import Unknown

_Value = TypeVar("_Value")


def node_arguments(
    rule: Rule, node: Node, value_of: Callable[[str], object], constant: Callable[[Constant], object]
) -> Arguments:
    """Attributes that the rule does not know are left out."""
    if node.strict:
        check_attributes(rule, node)
    signature, named = rule.signature, {}
    for name, value in node.attrs.items():
        if name in signature.positions:
            named[name] = constant(value) if type(value) is Constant else value
    ports = node.inputs
    for at, name in enumerate(signature.operands):
        port = ports[at] if at < len(ports) else None
        parameter = signature.parameters[signature.positions[name]]
        if isinstance(parameter, Input) and parameter.is_list and not isinstance(port, tuple):
            if at == len(signature.operands) - 1:
                port, ports = tuple(port_names(ports[at:])), ports[:at]
                port = port if port or parameter.default is REQUIRED else None
            elif port is not None:
                port = (port,)
        if port is not None:
            named[name] = value_of(port) if isinstance(port, str) else tuple([value_of(one) for one in port])
    if len(ports) > len(signature.operands) and any(ports[len(signature.operands) :]):
        raise signature.misfit(f"it takes at most {len(signature.operands)} inputs, not {len(ports)}")
    for attribute in signature.attributes:
        if attribute.counts_outputs:
            named.setdefault(attribute.name, len(node.outputs))
    return signature.bind((), named)


def scratch_operands(rule: Rule, node: Node) -> set[str]:
    """The values that the node takes only as scratch space, whose shapes bear on nothing."""
    scratch = {name for name, given in rule.spec.inputs.items() if given.scratch}
    others = [port for name, port in zip_longest(rule.signature.operands, node.inputs) if name not in scratch]
    return set(port_names(node.inputs)) - set(port_names(tuple(others)))


def node_results(
    rule: Rule, node: Node, results: Sequence[_Value | tuple[_Value, ...] | Unknown | None]
) -> list[tuple[str, _Value | Meta | None]]:
    """Each value that the node defines, with its result."""
    ports = node.outputs
    defined: list[tuple[Port, _Value | Meta | None]] = []
    for at, (output, result) in enumerate(zip(rule.outputs, results, strict=True)):
        if at >= len(ports):
            break
        port = ports[at]
        names: tuple[Port, ...] = port if type(port) is tuple else (port,)
        if not output.is_list and type(port) is tuple:
            raise rule.signature.misfit(f"its output {output.name} is one tensor, not a list")
        if output.is_list and type(port) is not tuple and at == len(results) - 1:
            names, ports = ports[at:], ports[:at]
        if isinstance(result, Unknown):
            defined += [(name, raw_meta(None, None)) for name in names]
        elif not isinstance(result, tuple):
            defined += [(name, result) for name in names]
        elif len(names) == len(result) or port is None:
            defined += zip(names, result, strict=False)
        else:
            raise rule.signature.misfit(
                f"it gives {len(result)} tensors as {output.name}, but the node has {len(names)}"
            )
    if len(ports) > len(results) and any(ports[len(results) :]):
        raise rule.signature.misfit(f"it gives at most {len(results)} outputs, not {len(ports)}")
    return [(name, result) for name, result in defined if isinstance(name, str)]
