"""Turns a launch into the records that the size program queues for it."""

from infermeta.planner import launches
from infermeta.planner.words import Number
from infermeta_numba.gpu.commands import Command, Kernel, kernel_record, product_record
from infermeta_numba.gpu.fused import fused_commands
from infermeta_numba.gpu.indexing import gather_commands, scatter_commands
from infermeta_numba.gpu.machine import Machine
from infermeta_numba.gpu.products import chained_commands, product_commands
from infermeta_numba.gpu.sequences import argsort_commands, scan_commands
from infermeta_numba.gpu.variant import LaunchVariant
from infermeta_numba.shared.shaping import Shaped, apart
from infermeta_numba.shared.workspace import Workspace


def records_of(machine: Machine, launch: Shaped, space: Workspace, number: int) -> list[list[Number]]:
    return [
        kernel_record(each, machine.kernel_number(each.source))
        if isinstance(each, Kernel)
        else product_record(each)
        for each in _commands(launch, LaunchVariant(space, machine, number))
    ]


def _commands(launch: Shaped, variant: LaunchVariant) -> list[Command]:
    match launch:
        case launches.Fused():
            return fused_commands(launch, variant)
        case launches.Chain():
            together = chained_commands(launch, variant)
            return together or [
                each for part in apart(launch, variant.space) for each in _commands(part, variant)
            ]
        case launches.MatMul() | launches.Conv():
            return product_commands(launch, variant)
        case launches.Gather():
            return gather_commands(launch, variant)
        case launches.Scatter():
            return scatter_commands(launch, variant)
        case launches.Scan():
            return scan_commands(launch, variant)
    return argsort_commands(launch, variant)
