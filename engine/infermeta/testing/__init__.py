"""Hypothesis strategies that draw calls from any rule, and a test of your own kernel against one.

These need the extra `testing`. The rest of the package is the command `infermeta test`, which does not.
"""

from infermeta.testing.kernels import check_kernel
from infermeta.testing.strategies import Case, invalid_calls, valid_calls

__all__ = ["Case", "check_kernel", "invalid_calls", "valid_calls"]
