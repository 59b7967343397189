"""A report's errors, its warnings and what it passed over, as SARIF results."""

from collections import Counter
from collections.abc import Sequence

from infermeta.graph.report import Diagnostic, Report
from infermeta.report.sarif import Kind, Result, sarif_log
from infermeta.report.summary import untold


def report_sarif(version: str, file: str, report: Report, hints: Sequence[str]) -> dict[str, object]:
    """A model has no lines, so each result is at the start of its file, and names its node."""
    passed_over = [
        Diagnostic("warning", entry.reason, next(iter(entry.nodes), None), [], entry.message, entry.op)
        for entry in untold(report)
    ]
    partial = {entry.reason for entry in report.unchecked}
    kinds: dict[str, Kind] = {}
    results, seen = [], Counter[str]()
    for one in [*report.diagnostics, *passed_over]:
        meaning = "Part of the model was not checked" if one.code in partial else "The model has a fault"
        remedy = "`infermeta check MODEL --html report.html` shows the node, and `infermeta explain OP` its checks."
        kinds[one.code] = Kind(f"{meaning}: {one.code}.", remedy)
        identity = f"{one.code} {one.node}"
        seen[identity] += 1
        text = "\n".join([one.message, *one.notes, *(hints if one.severity == "error" else ())])
        results.append(
            Result(one.code, one.severity, _literal(text), file, identity, seen[identity], node=one.node)
        )
    return sarif_log(version, kinds, results)


def _literal(text: str) -> str:
    """In a SARIF message, [text](target) is a link. Names come from the model, and must not make one."""
    return text.replace("](", "] (")
