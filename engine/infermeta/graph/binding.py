"""Between a node's ports and a rule's arguments and outputs. The checker and the runtime share it."""

from collections.abc import Callable
from typing import Any

from infermeta.graph.model import Constant, Node, Port
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import REQUIRED, Input
from infermeta.meta import raw_meta
from infermeta.symbolic.unknown import UNKNOWN


def node_arguments(
    rule: Rule, node: Node, value_of: Callable[[str], Any], constant: Callable[[Constant], Any]
) -> tuple[Any, ...]:
    """Attributes that the rule does not know are left out."""
    signature, named = rule.signature, {}
    for name, value in node.attrs.items():
        if name in signature.positions:
            named[name] = constant(value) if type(value) is Constant else value
    ports = node.inputs
    for at, name in enumerate(signature.operands):
        port: Any = ports[at] if at < len(ports) else None
        parameter = signature.parameters[signature.positions[name]]
        if isinstance(parameter, Input) and parameter.is_list and type(port) is not tuple:
            if at == len(signature.operands) - 1:
                port, ports = tuple([one for one in ports[at:] if one is not None]), ports[:at]
                port = port if port or parameter.default is REQUIRED else None
            elif port is not None:
                port = (port,)
        if port is not None:
            named[name] = tuple([value_of(one) for one in port]) if type(port) is tuple else value_of(port)
    if len(ports) > len(signature.operands) and any(ports[len(signature.operands) :]):
        raise signature.misfit(f"it takes at most {len(signature.operands)} inputs, not {len(ports)}")
    for attribute in signature.attributes:
        if attribute.counts_outputs:
            named[attribute.name] = len(node.outputs)
    return signature.bind((), named)


def node_results(rule: Rule, node: Node, results: tuple[Any, ...]) -> list[tuple[str, Any]]:
    """Each value that the node defines, with its result."""
    ports: tuple[Port, ...] = node.outputs
    defined: list[tuple[Any, Any]] = []
    for at, (output, result) in enumerate(zip(rule.outputs, results, strict=True)):
        if at >= len(ports):
            break
        port = ports[at]
        if not output.is_list:
            if type(port) is tuple:
                raise rule.signature.misfit(f"its output {output.name} is one tensor, not a list")
            defined.append((port, result))
            continue
        names: Any = port if type(port) is tuple else (port,)
        if type(port) is not tuple and at == len(results) - 1:
            names, ports = ports[at:], ports[:at]
        if result is UNKNOWN or result is None:
            result = [raw_meta(None, None) if result is UNKNOWN else None for _ in names]
        if len(names) != len(result) and port is not None:
            raise rule.signature.misfit(
                f"it gives {len(result)} tensors as {output.name}, but the node has {len(names)}"
            )
        defined += zip(names, result, strict=False)
    if len(ports) > len(results) and any(ports[len(results) :]):
        raise rule.signature.misfit(f"it gives at most {len(results)} outputs, not {len(ports)}")
    return [(name, result) for name, result in defined if name is not None]
