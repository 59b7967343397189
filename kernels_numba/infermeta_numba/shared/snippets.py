"""The lines that every device's kernels have around their formulas: running totals, and the test of an index."""

from infermeta.planner.launches import identity
from infermeta_numba.shared.formulas import COMBINERS, computed_as, statements

# After `index_lines`, this holds for an index that is out of range.
OUT_OF_RANGE = "uint64(at) >= uint64(size)"


def start_of(function: str, dtype: str, total_dtype: str | None = None) -> str:
    """What a total starts from. It may be kept in a wider dtype than its terms."""
    return f"{computed_as(total_dtype or dtype)}({identity(function, dtype)})"


def combining(target: str, function: str, total: str, term: str, dtype: str) -> list[str]:
    """The lines that set `target` to the total with one term more."""
    return statements(target, COMBINERS[function], (total, term), dtype, dtype)


def index_lines(stored: str) -> list[str]:
    """They set `given` to the index, and `at` to its place in an axis of `size` elements."""
    return [f"given = int64({stored})", "at = select(given < 0, given + size, given)"]
