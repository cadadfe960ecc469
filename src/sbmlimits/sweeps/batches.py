"""Sharing a study's missing points among jobs, by their cost."""

import heapq
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from sbmlimits.analyses._sampled import graph_identity
from sbmlimits.analyses.base import Cost
from sbmlimits.errors import InputError
from sbmlimits.parameters import Parameter
from sbmlimits.sweeps.study import Study

INTERPRETER_MB = 450  # Python with the numerical stack, while numba compiles
CORES = Parameter("cores", "integer", "", low=1)
_MAX_JOBS = 500


@dataclass(frozen=True)
class Machine:
    """Where batches run: how many at once, and the seconds that one should last, given what it costs to start."""

    slots: int
    cluster: bool = False
    shortest: float = 2
    longest: float = 300

    @classmethod
    def cluster_of(cls, jobs: int) -> Machine:
        return cls(jobs, True, 20, 600)

    def job_count(self, seconds: float) -> int:
        """Fill the slots in whole rounds, with no job too short to be worth starting."""
        rounds = math.ceil(seconds / (self.longest * self.slots))
        return max(1, min(rounds * self.slots, int(seconds / self.shortest), _MAX_JOBS))

    def threads(self, useful: int, jobs: int) -> int:
        """Separate points scale better than threads do, so threads only take up cores that jobs leave idle."""
        return max(1, min(useful // 8, 8) if self.cluster else min(useful, self.slots // jobs))


@dataclass
class Batch:
    """One job's points, by their index in the study, and what it asks for."""

    indices: list[int] = field(default_factory=list)
    seconds: float = 0
    memory_mb: int = 0
    threads: int = 1


def memory_needed(cost: Cost) -> int:
    return math.ceil(INTERPRETER_MB + cost.memory_mb)


def share_out(study: Study, missing: Sequence[int], machine: Machine) -> list[Batch]:
    """Batches of nearly equal time. Points that need very different memory are kept apart."""
    costs = {index: study.cost_of(study.point(index)) for index in missing}
    by_memory = defaultdict(list)
    for index, cost in costs.items():
        by_memory[int(math.log(memory_needed(cost) / INTERPRETER_MB, 3))].append(index)
    batches = []
    for indices in by_memory.values():
        count = min(machine.job_count(sum(costs[index].seconds for index in indices)), len(indices))
        for batch in _balance(_units(study, indices, count), costs, count):
            batch.memory_mb = max(memory_needed(costs[index]) for index in batch.indices)
            batch.threads = machine.threads(max(costs[index].threads for index in batch.indices), count)
            batches.append(batch)
    return batches


def refuse_too_large(study: Study, batch: Batch, limit_mb: float, advice: str) -> None:
    if batch.memory_mb > limit_mb:
        largest = max(batch.indices, key=lambda index: study.cost_of(study.point(index)).memory_mb)
        raise InputError(
            f"the point {study.describe(largest)} needs about {batch.memory_mb:,} MB, "
            f"and the limit is {limit_mb:,.0f} MB. Make it smaller, use a cluster, or {advice}"
        )


def _units(study: Study, indices: list[int], count: int) -> list[list[int]]:
    """Points on one sampled graph stay together, so that it is drawn once, unless that leaves jobs without work."""
    by_graph = defaultdict(list)
    if "replicate" in study.grid and study.is_built_in:
        for index in indices:
            by_graph[graph_identity(study.point(index))].append(index)
    return list(by_graph.values()) if len(by_graph) >= 2 * count else [[index] for index in indices]


def _balance(units: list[list[int]], costs: dict[int, Cost], count: int) -> list[Batch]:
    """The longest unit first, each to the batch with the least so far."""
    batches = [Batch() for _ in range(count)]
    loads = [(0.0, number) for number in range(count)]
    timed = [(sum(costs[index].seconds for index in unit), unit) for unit in units]
    for seconds, unit in sorted(timed, key=lambda pair: -pair[0]):
        batch = batches[loads[0][1]]
        batch.indices += unit
        batch.seconds += seconds
        heapq.heapreplace(loads, (batch.seconds, loads[0][1]))
    return batches
