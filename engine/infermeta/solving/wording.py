"""Answers in words, for the commands that show them."""

from collections.abc import Mapping

from infermeta.solving.nearest import Refusal


def sizes_text(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{name} = {size}" for name, size in sizes.items())


def refusal_text(refusal: Refusal, is_sufficient: bool) -> str:
    """`is_sufficient` says whether sizes that meet the contract are known to pass."""
    nearest = [str(size) for size in (refusal.below, refusal.above) if size is not None]
    verbs = (
        ("is accepted", "are accepted")
        if is_sufficient
        else ("passes what was checked", "pass what was checked")
    )
    end = (
        ", and none greater"
        if refusal.above is None
        else ", and none smaller"
        if refusal.below is None
        else ""
    )
    held = f"with {sizes_text(refusal.held)}, " if refusal.held else ""
    return f"{held}{refusal.dim} {refusal.size} is refused; {' and '.join(nearest)} {verbs[len(nearest) - 1]}{end}"
