"""What runs in the Python driver of a submitted program, and the options that it is sent."""

import json
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

from pyspark import SparkContext

from ...formats import read_topology
from ...formats.topology.price_lists import PriceList
from ...model.plan import Plan
from ...model.topology import Topology
from ..api import planned
from ..backend.sitecustomize import FOUND
from ..record import runs

_KEYWORDS = "keywords.json"
_PACKAGE = Path(__file__).parents[2]


def write_keywords(
    folder: Path, keywords: Mapping[str, Any], prices: PriceList | None, plan: Plan | None
) -> None:
    """`planned`'s keywords, with the content of each file in place of its name."""
    plain = {**keywords, "prices": prices, "plan": plan and plan.to_dict()}
    if isinstance(topology := plain["topology"], Topology):
        graph = topology.to_dict()
        plain["topology"] = {"graph": graph, "name": topology.name, "notes": topology.notes}
    (folder / _KEYWORDS).write_text(json.dumps(plain), "utf-8")


def read_keywords(folder: Path) -> dict[str, Any]:
    keywords = json.loads((folder / _KEYWORDS).read_text("utf-8"))
    if isinstance(sent := keywords["topology"], dict):
        topology = read_topology(sent["graph"])
        keywords["topology"] = replace(topology, name=sent["name"], notes=tuple(sent["notes"]))
    if keywords["prices"] is not None:
        keywords["prices"] = PriceList(*keywords["prices"])
    return keywords


@contextmanager
def planning(folder: Path, note: Callable[[str], None]) -> Iterator[None]:
    keywords = read_keywords(folder)
    _divert_warnings(note)
    if not isinstance(keywords["topology"], Topology):
        _save_topology_before_stop(folder / FOUND)
    with planned(**keywords, all_threads=True):
        yield
        _save_topology(folder / FOUND)


def _save_topology_before_stop(file: Path) -> None:
    """A context that has stopped no longer knows its hosts."""
    original = SparkContext.stop

    @wraps(original)
    def stop(context: SparkContext) -> None:
        _save_topology(file)
        original(context)

    SparkContext.stop = stop  # type: ignore[method-assign, assignment]


def _save_topology(file: Path) -> None:
    """Hosts come and go, so the largest topology is the one worth saving."""
    found = [record.found_topology for record in runs() if record.found_topology]
    if found:
        largest = max(found, key=lambda topology: len(topology.hosts))
        # The folder is gone if the driver has outlived spark-submit.
        with suppress(OSError):
            file.write_text(json.dumps(largest.to_dict(), indent=1), "utf-8")


def _divert_warnings(note: Callable[[str], None]) -> None:
    """spark-submit would print aggplan's warnings in the midst of the program's output."""
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], filename: str, *where: Any) -> None:
        if Path(filename).is_relative_to(_PACKAGE):
            note(str(message))
        else:
            usual(message, category, filename, *where)

    warnings.showwarning = show  # type: ignore[assignment]
    # Nor may a program that turns warnings into errors fail of one.
    warnings.filterwarnings("default", category=RuntimeWarning, module=r"aggplan\.")
