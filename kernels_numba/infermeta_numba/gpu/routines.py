"""The routines that run on a GPU. An op that needs another is refused, as its arrays would go through the host."""

from infermeta.ir.routines import Routine
from infermeta_numba.gpu.arrays import DeviceArray
from infermeta_numba.gpu.machine import Machine


def _bitcast(machine: Machine, x: DeviceArray, dtype: str, out: DeviceArray) -> None:
    if x.size:
        machine.copy(x.address, out.address, x.size * x.dtype.itemsize)


ROUTINES: dict[str, Routine] = {"bitcast": _bitcast}
