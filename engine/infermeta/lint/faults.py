"""`partial`, `negative-dim`, `compute-rejects`, `compute-meta`, `grad-rejects` and `grad-meta`.

All are calls on which a walk of the rule ends in a fault.
"""

from collections.abc import Iterator

from infermeta.explore.examination import Examination
from infermeta.language.evaluate.guards import ARGUMENTS
from infermeta.lint.findings import Finding


def check_faults(examination: Examination) -> Iterator[Finding]:
    location, label = examination.rule.spec.location, examination.label
    for fault, given in examination.faults():
        message, place = fault.message, fault.place
        if place.file != location.file:
            message, place = f"{message} (at {place})", location.place()
        yield Finding(fault.code, message, place, label, given)
        if fault.check in ("dtype", ARGUMENTS) and not examination.ever_computed():
            yield Finding("type", "no dtype that the rule allows fits this call", place, label)
