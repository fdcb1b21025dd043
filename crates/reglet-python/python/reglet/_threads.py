"""How many threads a rank of an MPI job may start."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

#: Where Open MPI, MPICH and Intel MPI, MVAPICH, Cray's two launchers and Slurm say how many ranks
#: share a node. Slurm comes last, since it also describes the helpers that `mpirun` starts.
_RANKS_ON_NODE = (
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MPI_LOCALNRANKS",
    "MV2_COMM_WORLD_LOCAL_SIZE",
    "PALS_LOCAL_SIZE",
    "PMI_LOCAL_SIZE",
    "SLURM_STEP_TASKS_PER_NODE",
)
_MOST_CPUS = 8192


def share_of_cores() -> int | None:
    """This rank's part of the node, or `None` if it is alone there or the user has chosen."""
    if _ranks_on_node() < 2 or os.environ.get("OMP_NUM_THREADS"):
        return None
    return usable_cores()


def usable_cores() -> int:
    """How many cores this process may keep busy."""
    bound_to, of_job = _cores()
    return max(1, min(bound_to, of_job // _ranks_on_node()))


def _ranks_on_node() -> int:
    told = next(filter(None, map(os.environ.get, _RANKS_ON_NODE)), "")
    # Slurm lists all nodes, as in `4(x2),3`.
    return max([1, *map(int, re.findall(r"(?:^|,)(\d+)", told))])


def _cores() -> tuple[int, int]:
    """How many cores this process is bound to, and how many its job has on the node."""
    of_node = os.cpu_count() or 1
    if not hasattr(os, "sched_getaffinity"):
        return of_node, of_node

    def unbound() -> int:
        # This binds the calling thread alone, and the system cuts the set down to the job's.
        os.sched_setaffinity(0, range(_MOST_CPUS))
        return len(os.sched_getaffinity(0))

    with ThreadPoolExecutor(1) as helper:
        asked = helper.submit(unbound)
    return len(os.sched_getaffinity(0)), of_node if asked.exception() else asked.result()
