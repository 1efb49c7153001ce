"""`aggplan advise`."""

import math
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from ..errors import InputError
from .options import JsonOption, LinkOptions, ReportOption, TopologyOption
from .output import check_target, notify, print_json, progress_bars, write_whole

if TYPE_CHECKING:
    from ..advice.hosts import Network


class BeforeTakesMany(TyperCommand):
    """A shell turns `--before old/*` into many words, and all of them are earlier logs."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--before" not in args:
            return super().parse_args(ctx, args)
        start = args.index("--before")
        words = list(takewhile(lambda word: not word.startswith("--"), args[start + 1 :]))
        rest = args[start + 1 + len(words) :]
        options, *_ = self.make_parser(ctx).parse_args(args=[*args[:start], *rest])
        if isinstance(options.get("logs"), tuple) and options["logs"] and words:
            named = [f"--before={word}" for word in words]
            return self.parse_args(ctx, [*args[:start], *named, *rest])
        if len(words) > 2:
            raise InputError(
                "Give the later logs first: aggplan advise AFTER... --before BEFORE..."
            )
        return super().parse_args(ctx, args)


def advise(
    logs: Annotated[
        list[str],
        typer.Argument(
            metavar="LOG...",
            help="Spark event logs, Hadoop job histories, Rumen traces, or folders of them. "
            "Each is a path, or a URI such as s3://bucket/logs.",
        ),
    ],
    *,
    before: Annotated[
        list[str] | None,
        typer.Option(
            metavar="LOG...", help="Logs of earlier runs, to measure what has been saved."
        ),
    ] = None,
    topology: TopologyOption = None,
    runs_per_month: Annotated[
        float | None,
        typer.Option(metavar="N", help="How often all these logs' work is done in a month."),
    ] = None,
    as_json: JsonOption = False,
    report: ReportOption = None,
    links: LinkOptions,
) -> None:
    """Tell from their logs what aggplan would save your jobs, or what it has saved."""
    from ..advice import api
    from ..advice.as_json import advice_json
    from ..formats.sizes.logs import find_logs
    from ..report.advice.answer import gaps
    from ..report.advice.text import describe_advice

    all_logs = [*logs, *(before or ())]
    if runs_per_month is not None and not 0 < runs_per_month < math.inf:
        raise InputError(f"--runs-per-month is {runs_per_month:g}. Give a number above zero.")
    if topology == "-" and "-" in all_logs:
        raise InputError("--topology and a log cannot both be -. Save one to a file.")
    check_target(report, topology, *all_logs)
    if report is not None and Path(report).is_file() and not report.lower().endswith(".html"):
        check_target(report, *(log.location for log in find_logs(all_logs)))
    network = _network(topology, links)
    with progress_bars() as progress:
        advice = api.advise(logs, network, runs_per_month, progress, before or ())
    if report is not None:
        from ..report.html.advice import advice_page

        write_whole(report, [advice_page(advice)])
    if as_json:
        notify(*gaps(advice), *(log.reason for log in advice.left_out))
        print_json(advice_json(advice))
    else:
        print(describe_advice(advice))


def _network(topology: str | None, links: LinkOptions) -> "Network":
    from ..advice.hosts import Network
    from ..formats import sample_topology
    from ..formats.topology.tiers import with_assumed_uplinks

    # Without a topology, the options must be checked before they meet a log's hosts.
    cluster = with_assumed_uplinks(links.read(topology or sample_topology()))
    flags = []
    if topology:
        # Engines take the links' speeds and costs only with a topology.
        flags.append(("topology", topology))
        per_tier = {"bandwidth": links.bandwidth, "latency": links.latency, "cost": links.cost}
        flags += [(name, value) for name, values in per_tier.items() for value in values or ()]
    if links.prices:
        flags.append(("prices", links.prices))
    return Network(cluster if topology else None, links.keywords(), flags)
