"""Every kind of step against NumPy, into poisoned memory: on a GPU if there is one, and on the simulator if not."""

import numpy as np
import pytest

from infermeta_numba.shared.formulas import DTYPES
from support.cuda_devices import STAND_IN
from support.cuda_programs import PROGRAMS, check, index_faults
from support.cuda_sizes import SIZED, check_random, check_sized, fault_before_read, turned_bits


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("options", [{}, {"tuned": False, "wide": True}], ids=["tuned", "shared-64-bit"])
def test_program(on_device, name, options):
    on_device(check, name, **options)


@pytest.mark.parametrize("name", SIZED)
@pytest.mark.parametrize("tuned", [True, False], ids=["tuned", "shared"])
def test_one_plan_at_several_sizes(on_device, name, tuned):
    on_device(check_sized, name, tuned=tuned)


@pytest.mark.parametrize("seed", range(20))
def test_random_function_of_sizes(on_device, seed):
    on_device(check_random, seed, tuned=seed % 3 > 0, wide=seed % 4 == 0)


def test_complex_numbers_and_a_bitcast(on_device):
    assert on_device(turned_bits, np.complex64([1 + 2j, 3 - 1j])).tolist() == [4, 2, -2, 6]


def test_no_size_is_read_from_a_bad_index(on_device):
    message = "node: test.gather [index-range]: index 7 is out of range for an axis of size 3"
    assert on_device(fault_before_read) == (message, [0, 1, 2, 3])


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_kind_of_step(on_device, dtype):
    on_device(check, "every_kind", dtype, tuned=False)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_formula(on_device, dtype):
    if STAND_IN and dtype == "float64":
        pytest.skip("its math functions are calls, which the stand-in cannot follow")
    on_device(check, "every_formula", dtype)


@pytest.mark.parametrize("seed", range(20))
def test_random_program(on_device, seed):
    on_device(check, "random", seed, wide=seed % 4 == 0)


@pytest.mark.parametrize("bad", [4, -5, 2**32, 2**63 - 1, -(2**63)])
@pytest.mark.parametrize("kind", ["gather", "assign", "sum"])
def test_an_index_out_of_range_fails_just_the_results_that_depend_on_it(on_device, kind, bad):
    op = "gather" if kind == "gather" else "scatter"
    message = f"node: test.{op} [index-range]: index {bad} is out of range for an axis of size 4"
    assert on_device(index_faults, kind, bad) == [None, message, message, message]
