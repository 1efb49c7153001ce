"""Place a job's tasks, and estimate it with and without planned combiners."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from ..errors import InputError
from ..model.chunk import Chunk
from ..model.plan import Plan
from ..model.topology import Topology
from ..model.topology.additions import with_subnet_hosts
from ..network.estimate import Estimate, estimate_trees
from ..network.profiles import Profile, as_profile
from ..network.simulation.timing import NetworkModel
from ..network.tree import rooted_trees
from .placement import PlacementSearch
from .workload import TaskPlacement, Workload

# By default the search simulates about this many transfers: a few seconds' work.
_DEFAULT_WORK = 150_000


@dataclass(frozen=True)
class JobRun:
    """A job on its hosts. The figures are modelled."""

    topology: Topology
    job: Workload
    placement: TaskPlacement
    estimate: Estimate
    proven: bool
    """Whether no other placement finishes sooner."""
    lower_bound: float
    """No placement finishes sooner than this."""
    steps: int
    network: NetworkModel = field(repr=False, compare=False)

    @property
    def source(self) -> str:
        return self.topology.nodes[self.placement.source].name

    @property
    def mappers(self) -> tuple[str, ...]:
        return tuple(self.topology.nodes[host].name for host in self.placement.mappers)

    @property
    def reducers(self) -> tuple[str, ...]:
        """In the order of their shares, the largest first."""
        return tuple(self.topology.nodes[host].name for host in self.placement.reducers)

    @property
    def notes(self) -> tuple[str, ...]:
        if self.proven:
            return self.estimate.notes
        gap = max(0.0, 1 - self.lower_bound / self.estimate.finish_time)
        note = (
            f"The placement is unproven after {self.steps:,} steps: "
            f"another may finish up to {100 * gap:.3g}% sooner."
        )
        return (note, *self.estimate.notes)

    @property
    def map_outputs(self) -> list[Chunk]:
        """Each mapper's whole output, of which every reducer gets its share."""
        nodes, maps = self.topology.nodes, self.job.maps(self.placement)
        return [Chunk(task.id, nodes[task.host].name, task.size) for task in maps]

    def with_combiners(self, plans: Iterable[Plan]) -> Estimate:
        """The same job on the same hosts, with a plan for each reducer's share of the outputs.

        Plans assume that all maps end together. If they turn out to slow the job, none is used.
        """
        trees, maps = rooted_trees(plans), self.job.maps(self.placement)
        found = estimate_trees(self.topology, self.network, trees, maps)
        if (delay := found.finish_time / self.estimate.finish_time - 1) < 1e-9:
            return found
        note = f"Use no combiners: the planned ones would make the whole job {delay:.1%} slower."
        return replace(self.estimate, notes=(note, *self.estimate.notes))

    def to_dict(self) -> dict[str, Any]:
        return {
            **self.estimate.to_dict(),
            "notes": list(self.notes),
            "job": asdict(self.job) | {"shares": list(self.job.shares)},
            "placement": {
                "source": self.source,
                "mappers": list(self.mappers),
                "reducers": list(self.reducers),
                "proven": self.proven,
                "lower_bound": self.lower_bound,
                "steps": self.steps,
            },
        }


def simulate_job(
    topology: Topology,
    job: Workload,
    source: str | None = None,
    *,
    sharing: str = "available",
    engine: Profile | str | None = None,
    steps: int | None = None,
) -> JobRun:
    """Choose a host for each task of a MapReduce job, and model when the job finishes.

    The search looks for the placement that finishes soonest. If it runs out of steps, it gives
    the best one found, and `proven` is false.

    Args:
        topology: The cluster. It needs a host for each mapper and reducer, and one for the source.
        job: The job's tasks and sizes.
        source: The host that holds the input. It runs no task. By default, the first host.
        sharing: How transfers share a link: "available" (max-min fairness) or "fair".
        engine: "spark" or "hadoop", to count that engine's stages and its merge speed.
        steps: The most placements to examine. By default, a few seconds' worth.

    Raises:
        InputError: The source reaches too few hosts, or an argument is wrong.

    Example:
        The mapper reads 1 GB in 8 s, and then sends 5 GB to the reducer in 40 s.

        >>> import aggplan
        >>> topology = aggplan.read_topology("fat-tree:k=4,bandwidth=1Gbps")
        >>> run = aggplan.simulate_job(topology, aggplan.Workload(mappers=1, reducers=1))
        >>> run.estimate.finish_time, run.proven
        (48.0, True)
    """
    if steps is not None and not (isinstance(steps, int) and steps >= 1):
        raise InputError(f"steps is {steps!r}. It must be a whole number, 1 or more.")
    topology = with_subnet_hosts(topology, [source])
    try:
        source = topology.hosts[0] if source is None else topology.host(source)
    except InputError as error:
        raise InputError(f"the source: {error}") from None
    network = NetworkModel(topology, as_profile(engine), sharing)
    origin, component = topology.index[source], network.router.component
    others = (topology.index[name] for name in topology.hosts if name != source)
    hosts = [host for host in others if component[host] == component[origin]]
    if len(hosts) < job.mappers + job.reducers:
        raise InputError(
            f"the job needs {job.mappers + job.reducers} hosts, one for each task, and the source "
            f'"{source}" reaches {len(hosts)} others in {topology.name}. '
            "Use fewer mappers or reducers, or a larger topology."
        )
    search = PlacementSearch(topology, network, job, origin, hosts)
    limit = steps or max(2, _DEFAULT_WORK // (job.transfers + len(hosts) // 10))
    placement, proven = search.run(limit)
    found = estimate_trees(topology, network, job.shuffle(placement), job.maps(placement))
    bound = found.finish_time if proven else min(search.floor, found.finish_time)
    return JobRun(topology, job, placement, found, proven, bound, search.steps, network)
