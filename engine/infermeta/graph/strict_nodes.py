"""What ONNX refuses in a node although its meaning is plain, so that the rule alone would let it pass."""

from infermeta.graph.model import AttributeValue, Graph, Node
from infermeta.language.evaluate.guards import show
from infermeta.language.evaluate.rule import Rule
from infermeta.language.evaluate.signature import Attribute
from infermeta.support.errors import RuleValueError

# How a file holds a rule's attribute types. The rule itself sees to the others.
_STORED_AS = {"int": "int", "bool": "int", "float": "float", "str": "str"}


def check_attributes(rule: Rule, node: Node) -> None:
    signature = rule.signature
    for name, value in node.attrs.items():
        if name not in signature.positions:
            continue
        parameter = signature.parameters[signature.positions[name]]
        if not isinstance(parameter, Attribute) or name in signature.operands:
            raise signature.misfit(f"at opset {node.version}, {name} is an input and not an attribute")
        if parameter.counts_outputs:
            raise signature.misfit(f"at opset {node.version}, it has no attribute {name}")
        is_list = parameter.type.startswith("list[")
        item = _STORED_AS.get(parameter.type[5:-1] if is_list else parameter.type)
        wanted = f"list[{item}]" if is_list else item
        if item is not None and stored_type(value) not in (wanted, "list" if is_list else wanted):
            raise signature.misfit(f"{name} must be {wanted}, but is the {stored_type(value)} {show(value)}")


def stored_type(value: AttributeValue) -> str:
    if isinstance(value, tuple):
        return f"list[{type(value[0]).__name__}]" if value else "list"
    return type(value).__name__


def check_stored_scalars(rule: Rule, node: Node, graph: Graph) -> None:
    """A runtime reads these as it loads the model if all are constants, and is stricter then than in a run."""
    ports = dict(zip(rule.signature.operands, node.inputs, strict=False))
    stored = {
        name: graph.constants.get(port)
        for name in rule.spec.stored_scalars
        if isinstance(port := ports.get(name), str)
    }
    if None in stored.values():
        return
    for name, constant in stored.items():
        if constant is not None and constant.meta.shape:
            raise RuleValueError(rule.name, name, f"{name} must be 0-D, but is {constant.meta}")
