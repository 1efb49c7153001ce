"""A topology and prices in the one form that the extension reads."""

import json
from collections import defaultdict
from typing import Any

from ..formats.topology.price_lists import PriceList, preset_names, read_prices
from ..model.topology import Topology
from ..network.uplinks import Uplinks


def topology_json(topology: Topology) -> str:
    """Hosts with the same switches and link are listed together, each with its aliases."""
    uplinks = Uplinks(topology)
    alike = defaultdict(list)
    for host, path in topology.locations.items():
        aliases = topology.nodes[topology.index[host]].aliases
        alike[path, uplinks.of(host)].append([host, *aliases])
    switches = dict.fromkeys(switch for path, _ in alike for switch in path)
    return _compact(
        {
            "priced": topology.priced,
            "rackNoun": topology.rack_noun,
            "hosts": [
                {"names": names, "path": path, "uplink": uplink}
                for (path, uplink), names in alike.items()
            ],
            "uplinks": {switch: uplink for switch in switches if (uplink := uplinks.of(switch))},
            "notes": topology.notes,
        }
    )


def prices_json(prices: PriceList) -> str:
    return _compact(_prices(prices))


def presets_json() -> str:
    return _compact({name: _prices(read_prices(name)) for name in preset_names()})


def _prices(prices: PriceList) -> dict[str, float]:
    return {"crossZone": prices.cross_zone, "crossRegion": prices.cross_region}


def _compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"))
