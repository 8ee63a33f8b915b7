"""Which cores a rank's calls get, and the environment that they run in."""

import contextlib
import os
import re
import socket
from typing import NamedTuple

_LAUNCHER = ("OMPI_", "PMIX_", "PRTE_", "PMI_", "HYDRA_", "HYDI_", "MPI_LOCAL", "OPAL_USER_PARAMS")
# Of those, what users set for themselves. The rest would make a simulator join our own job.
_USERS = re.compile(
    r"OMPI_(ALLOW_RUN_AS_ROOT.*|CC|CXX|FC|HOME|DIR|ROOT)|(OMPI|PRTE|PMIX)_MCA_"
    r"(rmaps_\w*(oversubscribe|default_mapping_policy)|(btl|pml|mtl|osc|coll|io|gds|psec)(_.*)?)"
)


class RankLocation(NamedTuple):
    """Where the launcher put a rank."""

    host: str
    cpus: list[int]
    launcher_cpus: list[int]


class CoreShare(NamedTuple):
    """The part of its node that one rank's calls may use."""

    cpus: list[int]  # none for a system that cannot pin
    threads: int | None  # None leaves a run's only rank all that it has
    crowding: float  # calls on the node for each of its cores

    def environment(self) -> dict[str, str]:
        """The variables for calls: the rank's, without those that tie it to the MPI job."""
        variables = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(_LAUNCHER) or _USERS.fullmatch(name)
        }
        # An mpirun inside a call would otherwise pin its ranks to the node's first cores.
        variables["OMPI_MCA_hwloc_base_binding_policy"] = "none"
        variables["PRTE_MCA_hwloc_default_binding_policy"] = "none"
        if self.threads:
            variables.setdefault("OMP_NUM_THREADS", str(self.threads))
        return variables


def locate_rank(launched: bool) -> RankLocation:
    if not hasattr(os, "sched_getaffinity"):
        return RankLocation(socket.gethostname(), [], [])
    cpus = launcher_cpus = os.sched_getaffinity(0)
    if launched:
        with contextlib.suppress(OSError):
            launcher_cpus = os.sched_getaffinity(os.getppid())
    return RankLocation(socket.gethostname(), _by_core(cpus), _by_core(cpus | launcher_cpus))


def _by_core(cpus: set[int]) -> list[int]:
    """Sort so as to keep the hardware threads of one core together."""

    def first_sibling(cpu: int) -> int:
        try:
            with open(
                f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"
            ) as siblings:
                return int(re.split("[-,]", siblings.read())[0])
        except FileNotFoundError:
            return cpu

    return sorted(cpus, key=lambda cpu: (first_sibling(cpu), cpu))


def share_out(locations: list[RankLocation], cores: int) -> dict[int, CoreShare]:
    """The cores of each rank that makes calls. A node has only as many such ranks as fit on it.

    One-core calls are the exception: more ranks than cores can only be what the user asked for.
    """
    nodes: dict[str, list[int]] = {}
    for rank, location in enumerate(locations):
        nodes.setdefault(location.host, []).append(rank)
    threads = cores if len(locations) > 1 or cores > 1 else None
    shares = {}
    for ranks in nodes.values():
        bound = {cpu for rank in ranks for cpu in locations[rank].cpus}
        cpus = list(dict.fromkeys(cpu for rank in ranks for cpu in locations[rank].launcher_cpus))
        if len(bound) >= len(ranks) * cores and len(locations) > 1:
            cpus = [cpu for cpu in cpus if cpu in bound]
        node_cores = len(cpus) or os.cpu_count() or 1
        if cores > 1:
            ranks = ranks[: max(1, node_cores // cores)]
        width = len(cpus) // len(ranks)
        for number, rank in enumerate(ranks):
            rank_cpus = cpus[number * width : (number + 1) * width] if width else cpus
            shares[rank] = CoreShare(rank_cpus, threads, len(ranks) / node_cores)
    return dict(sorted(shares.items()))
