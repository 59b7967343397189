"""The jobs that do each kind of launch."""

from infermeta.planner import launches
from infermeta_numba.cpu.attention import attention_jobs
from infermeta_numba.cpu.conv import conv_jobs
from infermeta_numba.cpu.fused import fused_jobs
from infermeta_numba.cpu.indexing import gather_jobs, scatter_jobs
from infermeta_numba.cpu.jobs import Job
from infermeta_numba.cpu.matmul import matmul_jobs
from infermeta_numba.cpu.sequences import argsort_jobs, scan_jobs
from infermeta_numba.shared.shaping import Shaped, apart
from infermeta_numba.shared.workspace import Workspace


def jobs_of(launch: Shaped, space: Workspace) -> list[Job]:
    match launch:
        case launches.Chain([launches.MatMul() as product, launches.Fused() as epilogue]):
            return matmul_jobs(product, space, epilogue)
        case launches.Chain([launches.Conv() as conv, launches.Fused() as epilogue]):
            return conv_jobs(conv, space, epilogue)
        case launches.Chain():
            return attention_jobs(launch, space) or [
                job for part in apart(launch, space) for job in jobs_of(part, space)
            ]
        case launches.Fused():
            return fused_jobs(launch, space)
        case launches.MatMul():
            return matmul_jobs(launch, space)
        case launches.Conv():
            return conv_jobs(launch, space)
        case launches.Gather():
            return gather_jobs(launch, space)
        case launches.Scatter():
            return scatter_jobs(launch, space)
        case launches.Scan():
            return scan_jobs(launch, space)
    return argsort_jobs(launch, space)
