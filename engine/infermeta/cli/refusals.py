"""What the commands on one op do with a call that its rule refuses."""

from infermeta.language.evaluate.guards import ARGUMENTS
from infermeta.language.evaluate.rule import Rule
from infermeta.report.reference import signature_text
from infermeta.support.errors import InputError, RuleError


def refusal_json(error: RuleError, rule: Rule, output_format: str) -> dict[str, object]:
    """Raises where JSON is not asked for, or the call does not even fit the signature."""
    if error.check == ARGUMENTS:
        raise InputError(f"{error.reason}\nin {signature_text(rule)}") from None
    if output_format == "text":
        raise error
    return {"op": error.op, "check": error.check, "message": str(error)}
