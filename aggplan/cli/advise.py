"""`aggplan advise`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from ..errors import InputError
from .options import JsonOption, LinkOptions, ReportOption, TopologyOption
from .output import check_target, notify, print_json, progress_bars, write_whole


def advise(
    logs: Annotated[
        list[str],
        typer.Argument(
            metavar="LOG...",
            help="Spark event logs, Hadoop job histories, Rumen traces, or folders of them.",
        ),
    ],
    *,
    topology: TopologyOption = None,
    runs_per_month: Annotated[
        float | None,
        typer.Option(metavar="N", help="How often all these logs' work is done in a month."),
    ] = None,
    as_json: JsonOption = False,
    report: ReportOption = None,
    links: LinkOptions,
) -> None:
    """Tell from their logs what aggplan would save the jobs that you already run."""
    from ..advice import api
    from ..advice.hosts import Network
    from ..formats import sample_topology
    from ..formats.sizes.logs import find_logs
    from ..report.advice_text import describe_advice, left_out_sentence

    if runs_per_month is not None and not 0 < runs_per_month < math.inf:
        raise InputError(f"--runs-per-month is {runs_per_month:g}. Give a number above zero.")
    if topology == "-" and "-" in logs:
        raise InputError("--topology and a log cannot both be -. Save one to a file.")
    check_target(report, topology, *logs)
    if report is not None and Path(report).is_file() and not report.lower().endswith(".html"):
        check_target(report, *(log.location for log in find_logs(logs)))
    # Without a topology, the options must be checked before they meet a log's hosts.
    cluster = links.read(topology or sample_topology())
    flags = {"topology": [topology] if topology else None, **vars(links)}
    flags["prices"] = [links.prices] if links.prices else None
    # Engines take options for links only with a topology.
    given = [(name, v) for name, values in flags.items() for v in values or () if topology]
    network = Network(cluster if topology else None, links.keywords(), given)
    with progress_bars() as progress:
        advice = api.advise(logs, network, runs_per_month, progress)
    if report is not None:
        from ..report.html.advice import advice_page

        write_whole(report, [advice_page(advice)])
    if as_json:
        notify(*left_out_sentence(advice), *(each.reason for each in advice.left_out))
        print_json(advice.to_dict())
    else:
        print(describe_advice(advice))
