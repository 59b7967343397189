"""infermeta solve"""

import argparse
import re
from dataclasses import asdict, dataclass
from fractions import Fraction
from math import inf

import infermeta
from infermeta.cli.arguments import add_model
from infermeta.cli.model_options import add_input_options, checked, nearest_to_pins, read_sizes, sizes_at
from infermeta.cli.output import plain, print_json, sections, styled
from infermeta.graph.report import size_json
from infermeta.report.costs import abbreviated, counted
from infermeta.report.summary import Row, verdict
from infermeta.solving.elements import ElementRange
from infermeta.solving.memory import Fit, Limit, Use
from infermeta.solving.pins import Refused
from infermeta.solving.profile import POINTS, Profile
from infermeta.solving.ranges import DimRange
from infermeta.solving.size_set import Point
from infermeta.solving.solution import Solution
from infermeta.solving.wording import sizes_text
from infermeta.support.errors import InputError

_BYTES = re.compile(r"(\d{1,20}(?:\.\d{1,20})?) ?(?:([kmgt])(i?))?b?", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Answers:
    at: Point
    ranges: dict[str, DimRange]
    elements: dict[str, ElementRange]
    fit: Fit | None
    profile: Profile | None


def configure(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    add_input_options(parser)
    add = parser.add_argument
    add(
        "--at",
        action="append",
        default=[],
        metavar="DIM=SIZE",
        help="hold dims; if refused, give the nearest sizes",
    )
    add("--memory", metavar="BYTES", help="give the greatest size of each dim that fits: 8GB, 512MiB")
    add(
        "--profile",
        action="append",
        nargs="?",
        const="",
        metavar="DIM=MIN:OPT:MAX",
        help="give a valid profile for trtexec and onnxruntime's TensorRT provider",
    )


def execute(arguments: argparse.Namespace) -> int:
    at, wishes = sizes_at(arguments), read_sizes("--profile", arguments.profile or [], "batch=1:8:32")
    budget = None if arguments.memory is None else _read_bytes(arguments.memory)
    if both := at.keys() & wishes.keys():
        raise InputError(f"{min(both)} is in both --at and --profile")
    graph = infermeta.load(arguments.model)
    report = checked(graph, arguments)
    if not report.ok and (pins := nearest_to_pins(graph, arguments)) is not None:
        return _refuse(arguments, pins)
    if not report.ok:
        errors = [error.message for error in report.errors]
        if arguments.format == "json":
            print_json({"errors": errors})
        else:
            print(f"{styled(verdict(report), 'red')}\n{styled('error:', 'red')} {plain(errors[0])}")
        return 1
    solution = infermeta.solve(report)
    if refusals := solution.refusals(at):
        return _refuse(arguments, Refused(refusals, solution))
    profile = None if arguments.profile is None else solution.profile({**at, **wishes})
    # The memory of a profile is that of its greatest sizes.
    held = at if profile is None else {name: sizes[-1] for name, sizes in profile.sizes.items()}
    fit = None if budget is None else solution.fit(budget, held)
    answers = _Answers(at, solution.ranges(at), solution.elements(), fit, profile)
    if arguments.format == "json":
        print_json(_as_json(solution, answers))
    else:
        print(styled(verdict(report), "green" if report.complete else "yellow"))
        print("\n".join(sections(_as_rows(solution, answers))))
    return int(fit is not None and not fit.fits)


def _read_bytes(text: str) -> int:
    match = _BYTES.fullmatch(text.strip().replace("_", ""))
    if match is None:
        raise InputError(f"--memory {text}: write it like 8GB, 512MiB or 1000000")
    power = " kmgt".index((match[2] or " ").lower())
    return int(Fraction(match[1]) * (1024 if match[3] else 1000) ** power)


def _refuse(arguments: argparse.Namespace, refused: Refused) -> int:
    refusals, solution = refused
    if arguments.format == "json":
        print_json({**_extent(solution), "refused": list(map(asdict, refusals))})
    else:
        lines = map(plain, refused.texts)
        print(
            "\n".join(
                [
                    *lines,
                    *sections(
                        {"assumes": _assumed_rows(solution), "note": [(one,) for one in solution.caveats]}
                    ),
                ]
            )
        )
    return 1


def _extent(solution: Solution) -> dict[str, object]:
    assumptions = list(map(str, solution.assumptions))
    return {"complete": solution.report.complete, "assumptions": assumptions, "caveats": solution.caveats}


def _assumed_rows(solution: Solution) -> list[Row]:
    return [(", ".join(map(str, solution.assumptions)),)] if solution.assumptions else []


# Text


def _as_rows(solution: Solution, answers: _Answers) -> dict[str, list[Row]]:
    ranges = [_range_row(name, one) for name, one in answers.ranges.items()]
    conditions = [condition for one in answers.ranges.values() for condition in one.conditions]
    passes = "accepted" if solution.is_sufficient else "not refused by what was checked"
    rows: dict[str, list[Row]] = {
        "assumes": _assumed_rows(solution),
        "at": [(f"{sizes_text(answers.at)}: {passes}",)] * bool(answers.at),
        "sizes": [("dim", "least", "greatest", "step"), *ranges] if ranges else [],
        "where": [(str(one),) for one in dict.fromkeys(conditions)],
        "elements": [_elements_row(name, one) for name, one in answers.elements.items()],
    }
    if not solution.report.dims:
        rows["sizes"] = [("the inputs have no open dims",)]
    notes = solution.caveats
    if answers.profile is not None:
        rows |= _profile_rows(answers.profile)
        spanned = {name for name, sizes in answers.profile.sizes.items() if sizes[0] < sizes[-1]}
        if uneven := [
            name
            for name, one in answers.ranges.items()
            if name in spanned and (one.step != 1 or one.conditions)
        ]:
            notes.append(f"sizes between min and max must still meet the contract on {', '.join(uneven)}")
    if answers.fit is not None:
        rows |= _memory_rows(answers.fit, answers.ranges)
        notes += _memory_notes(answers.fit)
    return rows | {"note": [(note,) for note in notes]}


def _range_row(name: str, one: DimRange) -> Row:
    figures = [
        "unsolved" if end is None else "none" if end == inf else str(end)
        for end in (one.least, one.greatest, one.step)
    ]
    remarks = [{True: "with gaps", None: "perhaps with gaps", False: ""}[one.has_gaps]]
    others = sorted({other for condition in one.conditions for other in condition.symbols} - {name})
    remarks.append(f"tied to {', '.join(others)}" if others else "")
    return name, *figures, ", ".join(filter(None, remarks))


def _elements_row(name: str, one: ElementRange) -> Row:
    if one.least is None and one.greatest is None:
        return name, "no bound found"
    ends = f"at most {one.greatest}" if one.least is None else f"at least {one.least}"
    return (
        name,
        ends if None in (one.least, one.greatest) else f"{one.least} to {one.greatest}",
        ", ".join(one.nodes),
    )


def _profile_rows(profile: Profile) -> dict[str, list[Row]]:
    if not profile.shapes["min"]:
        return {"profile": [("none is needed, as the file fixes every shape",)]}
    cannot = "an input has a name that cannot be written in it; rename the input"
    options: list[Row] = [(f"{key}={value}",) for key, value in (profile.onnxruntime or {}).items()]
    return {
        "profile": [("dim", *POINTS), *[(name, *map(str, sizes)) for name, sizes in profile.sizes.items()]],
        "trtexec": [(profile.trtexec_line or cannot,)],
        "onnxruntime": options or [(cannot,)],
    }


def _memory_rows(fit: Fit, ranges: dict[str, DimRange]) -> dict[str, list[Row]]:
    rows: dict[str, list[Row]] = {
        "memory": [
            (
                f"{abbreviated(fit.budget, 'B')}, of which the weights take {abbreviated(fit.weight_bytes, 'B')}",
            )
        ]
    }
    is_decided = all(limit.decided for limit in fit.limits.values())
    if not fit.limits or (is_decided and not fit.fits):
        title = "too small" if not fit.fits else "may fit" if fit.left_out else "fits"
        return rows | {title: [(_use_text(fit, fit.smallest, None),)]}
    limits = [_limit_row(fit, name, limit, ranges[name]) for name, limit in fit.limits.items()]
    return rows | {"may fit" if fit.left_out else "fits": limits}


def _limit_row(fit: Fit, name: str, limit: Limit, valid: DimRange) -> Row:
    if limit.use is None:
        return name, "unsolved; hold more dims with --at"
    if limit.greatest == inf:
        return name, "any size"
    cause = ", the greatest valid size" * (limit.greatest == valid.greatest)
    return name, f"up to {limit.greatest}{cause}", _use_text(fit, limit.use, name)


def _use_text(fit: Fit, use: Use, skipped: str | None) -> str:
    others = sizes_text({name: size for name, size in use.sizes.items() if name != skipped})
    total = "at least " * bool(fit.left_out) + abbreviated(use.total, "B")
    return (
        f"{total} ({abbreviated(use.inputs_and_outputs, 'B')} in inputs and outputs)"
        + f" at {others}" * bool(others)
    )


def _memory_notes(fit: Fit) -> list[str]:
    kinds = (
        (fit.left_out, "of unknown size, such as {}, could not be counted: a run may need more"),
        (fit.at_worst, "whose size the data fixes, such as {}, counted at the greatest: a run may need less"),
    )
    return [f"{counted(len(names), 'value')} {text.format(names[0])}" for names, text in kinds if names]


# JSON


def _as_json(solution: Solution, answers: _Answers) -> dict[str, object]:
    fit, profile = answers.fit, answers.profile
    return {
        **_extent(solution),
        "refused": [],
        "dims": {
            name: {
                "least": one.least,
                **_greatest_json(one.greatest),
                "step": one.step,
                "has_gaps": one.has_gaps,
                "conditions": list(map(str, one.conditions)),
            }
            for name, one in answers.ranges.items()
        },
        "elements": {
            name: {"least": size_json(one.least), "greatest": size_json(one.greatest), "nodes": one.nodes}
            for name, one in answers.elements.items()
        },
        "memory": fit
        and {
            **asdict(fit),
            "fits": fit.fits,
            "limits": {
                name: asdict(limit) | _greatest_json(limit.greatest) for name, limit in fit.limits.items()
            },
        },
        "profile": profile
        and {**asdict(profile), "trtexec": profile.trtexec, "onnxruntime": profile.onnxruntime},
    }


def _greatest_json(greatest: float | None) -> dict[str, object]:
    """JSON has no infinity."""
    return {"greatest": None if greatest == inf else greatest, "unlimited": greatest == inf}
