"""Options that several commands take."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer.core import TyperCommand

from ..errors import InputError

if TYPE_CHECKING:
    from ..model.topology import Topology
    from ..planners.api import PlanKeywords

# Without the empty metavar, the help shows "<bool>", as if a flag took a value.
flag = partial(typer.Option, metavar="")
_links = partial(typer.Option, rich_help_panel="Links", metavar="[TIER=]VALUE")
_planning = partial(typer.Option, rich_help_panel="Planning")
_limits = partial(typer.Option, rich_help_panel="Limits")

TopologyOption = Annotated[
    str | None,
    typer.Option(
        "--topology",
        metavar="FILE",
        help="The cluster: a file, - for standard input, or a generator such as fat-tree:k=8.",
    ),
]
StageOption = Annotated[
    str | None,
    typer.Option(
        metavar="ID", help="Which stage or job of the log to read. By default, the largest."
    ),
]
EngineOption = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="Count this engine's overheads in the time: spark, hadoop or none."
    ),
]
AlgorithmOption = Annotated[
    str | None,
    _planning(metavar="NAME", help="auto (the default), or another algorithm, such as exact."),
]
ObjectiveOption = Annotated[
    str | None, _planning(metavar="NAME", help="What to minimise: time (the default) or cost.")
]
SparkHomeOption = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="Spark's folder. By default SPARK_HOME, the PATH's Spark, or PySpark's."
    ),
]
JarOption = Annotated[
    str | None,
    typer.Option(
        metavar="URI",
        help="Use this jar and build none, as in local:///opt/spark/jars/aggplan.jar.",
    ),
]
JsonOption = Annotated[bool, flag("--json", help="Print JSON.")]
ReportOption = Annotated[
    str | None, typer.Option(metavar="FILE.html", help="Also write a report that opens offline.")
]


class SizesOnce(TyperCommand):
    """The last of a repeated option wins. That suits a setting, but would drop input unread."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(args=list(args))
        if [option.name for option in given].count("sizes") > 1:
            raise InputError(
                "--sizes is given twice. Give one file, or all logs to aggplan advise."
            )
        return super().parse_args(ctx, args)


@dataclass(frozen=True)
class LinkOptions:
    bandwidth: Annotated[
        list[str] | None,
        _links(help="Link speeds, as in host=10Gbps,rack=4Gbps. Tiers: host, rack, zone, core."),
    ] = None
    latency: Annotated[list[str] | None, _links(help="Link latencies, as in zone=500us.")] = None
    cost: Annotated[
        list[str] | None,
        _links(help="Link costs: a weight, as in rack=10, or a price: 'zone=$0.01/GB'."),
    ] = None
    prices: Annotated[
        str | None,
        _links(metavar="NAME", help="Transfer prices: aws, azure, gcp, or a file of your own."),
    ] = None

    def keywords(self) -> dict[str, Any]:
        per_tier = {name: _per_tier(name, getattr(self, name)) for name in _QUANTITIES}
        return {**per_tier, "prices": self.prices}

    def read(self, source: "str | Topology") -> "Topology":
        from ..formats import read_topology

        return read_topology(source, **self.keywords())


@dataclass(frozen=True)
class PlanOptions:
    root: Annotated[
        str | None, _planning(metavar="HOST", help="The host that gets the result.")
    ] = None
    size_model: Annotated[
        str | None,
        _planning(
            metavar="MODEL",
            help="How large a merge is: sum, max, min, const:K, heaps:B, union:U or logsumexp.",
        ),
    ] = None
    objective: ObjectiveOption = None
    merge_on: Annotated[
        str | None,
        _planning(
            metavar="WHICH",
            help="Where merges may run: any of the hosts (the default), or only data-hosts.",
        ),
    ] = None
    effort: Annotated[
        float | None,
        _planning(
            metavar="X", help="How long to search: 1 is the default, and 0 skips the search."
        ),
    ] = None
    budget: Annotated[str | None, _limits(metavar="COST", help="The highest cost allowed.")] = None
    max_fan_in: Annotated[
        int | None,
        _limits(metavar="N", help="The most inputs of a merge, and transfers into a host at once."),
    ] = None
    memory: Annotated[
        str | None, _limits(metavar="SIZE", help="The most bytes that a host may hold at once.")
    ] = None
    max_levels: Annotated[int | None, _limits(metavar="N", help="The most levels of merges.")] = (
        None
    )

    def compares_cost(self, topology: "Topology", algorithm: str | None = None) -> bool:
        """Whether to say what the objective "cost" would have saved."""
        return topology.priced and self.objective is None and algorithm in (None, "auto")

    def keywords(self) -> "PlanKeywords":
        """Those that were given."""
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return cast("PlanKeywords", given)


def profile_name(engine: str | None, default: str | None) -> str | None:
    return None if engine == "none" else engine or default


def refuse(reason: str, options: Mapping[str, object]) -> None:
    """An option that would be ignored is an error."""
    for name, value in options.items():
        if value is not None and value is not False:
            option = f"-{name}" if len(name) == 1 else f"--{name.replace('_', '-')}"
            raise InputError(f"{option} {reason}. Leave it out.")


_QUANTITIES = ("bandwidth", "latency", "cost")


def _per_tier(name: str, given: list[str] | None) -> dict[str, str] | str | None:
    if not given:
        return None
    if len(given) == 1 and "=" not in given[0]:
        return given[0]
    tiers: dict[str, str] = {}
    for item in (item for text in given for item in text.split(",")):
        tier, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise InputError(
                f'--{name}: "{item}" names no tier. Write TIER=VALUE, and decimals as in 2.5.'
            )
        if tier in tiers:
            raise InputError(f'--{name} sets the tier "{tier}" twice. Set it once.')
        tiers[tier] = value
    return tiers
