"""What programs may rely on. Entries can be added here, but never changed or taken out."""

import pickle
import re
import subprocess
import sys
from inspect import Parameter, get_annotations, signature, unwrap
from pkgutil import resolve_name
from typing import get_args

import pytest
from typer.main import get_command

import aggplan
from aggplan.cli.app import app

from .mrjob.sample_jobs import Count

LIMITS = "merge_on budget max_fan_in memory max_levels engine effort"
SPARK = "topology objective plan algorithm budget prices fuse"
KEYED = f"num_partitions partition_func * {SPARK}"
# The parameters in their order, then after a star the keywords.
CALLS = {
    "aggplan:read_topology": "source * bandwidth latency cost prices",
    "aggplan:read_chunks": "source * stage topology",
    "aggplan:read_plan": "source topology *",
    "aggplan:read_keyed_plan": "source topology *",
    "aggplan:plan": f"topology chunks root size_model objective algorithm * root_limit {LIMITS}",
    "aggplan:plan_reducers": f"topology chunks reducers size_model objective * shares {LIMITS}",
    "aggplan:plan_shuffle": "topology chunks reducers size_model objective * shares engine",
    "aggplan:compare": "topology chunks root size_model objective "
    f"* reducers shares root_limit {LIMITS}",
    "aggplan:estimate": "plan engine * sharing",
    "aggplan:simulate_job": "topology job source * sharing engine steps",
    "aggplan:Workload": "mappers reducers input_size expansion division *",
    "aggplan:Chunk": "id host size *",
    "aggplan:KeyOverlap": "keys *",
    "aggplan:BestOf": "ranks *",
    "aggplan:Topology.from_networkx": "graph *",
    "aggplan.spark:tree_aggregate": "rdd zero seq_op comb_op depth "
    f"* zero_factory final_on_executor {SPARK}",
    "aggplan.spark:tree_reduce": f"rdd f depth * final_on_executor {SPARK}",
    "aggplan.spark:reduce_by_key": f"rdd func num_partitions partition_func * {SPARK}",
    "aggplan.spark:fold_by_key": f"rdd zero func {KEYED}",
    "aggplan.spark:aggregate_by_key": f"rdd zero seq_func comb_func {KEYED}",
    "aggplan.spark:combine_by_key": f"rdd create_combiner merge_value merge_combiners {KEYED}",
    "aggplan.spark:distinct": f"rdd num_partitions * {SPARK}",
    "aggplan.spark:planned": f"topology * levels simulate_hosts commutative all_threads {SPARK}",
    "aggplan.spark:broadcast_settings": "topology folder *",
    "aggplan.spark:measure_topology": "context save_as *",
    "aggplan.spark:runs": "*",
    "aggplan.spark:last_run": "*",
    "aggplan.spark:ship_aggplan": "context *",
    "aggplan.aggregations:words": "text *",
    "aggplan.aggregations:WordCount": "*",
    "aggplan.aggregations:TopK": "column k skip_unscored *",
    "aggplan.aggregations:ChooseBest": "column skip_unscored *",
    "aggplan.aggregations:Ranking": "*",
    "aggplan.aggregations:input_files": "paths *",
    "aggplan.aggregations:split_files": "paths count *",
    "aggplan.aggregations:split_tables": "paths count column *",
}
LINKS = "--bandwidth --latency --cost --prices"
PLANNING = (
    "--topology --report --root --size-model --objective --merge-on --effort --budget "
    f"--max-fan-in --memory --max-levels {LINKS}"
)
SIZES = "--sizes --stage --reducers --shares --engine --json"
FLAGS = {
    "run": f"--engine --master --runner --column -k --skip-unscored --output -o "
    f"--by --lowest --raw-cells --algorithm {PLANNING}",
    "plan": f"--dot --algorithm {SIZES} {PLANNING}",
    "compare": f"{SIZES} {PLANNING}",
    "simulate": "--topology --plan --engine --sharing --json --report --mappers --reducers "
    f"--input-size --expansion --division --source --steps --size-model {LINKS}",
    "jar": "--spark-home --output",
    "settings": f"--topology --objective --record --spark-home --jar {LINKS}",
    "submit": "--commutative --algorithm --budget --plan --no-fuse "
    f"--topology --objective --levels --simulate-hosts --record --report {LINKS}",
    "topology": f"--json {LINKS}",
    "sizes": "--stage --list --topology --json",
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_keeps_its_parameters(name):
    in_order, keywords = map(str.split, CALLS[name].split("*"))
    function = resolve_name(name)
    now = dict(signature(function).parameters)
    if now.pop("options", None):
        [declared] = get_args(get_annotations(unwrap(function), eval_str=True)["options"])
        for keyword in declared.__optional_keys__:
            now[keyword] = Parameter(keyword, Parameter.KEYWORD_ONLY, default=None)
    positional = [each.name for each in now.values() if each.kind is not Parameter.KEYWORD_ONLY]
    assert positional[: len(in_order)] == in_order
    assert set(keywords) <= now.keys()
    assert all(now[other].default is not Parameter.empty for other in now.keys() - set(in_order))


@pytest.mark.parametrize("command", FLAGS)
def test_a_command_keeps_its_flags(command):
    now = {flag for option in get_command(app).commands[command].params for flag in option.opts}
    assert set(FLAGS[command].split()) <= now


def test_the_mixin_keeps_its_options():
    now = set(re.findall(r"--agg-([\w-]+)", Count([]).arg_parser.format_help()))
    assert {"topology", "objective", "plan", "save-plan", "split-size"} <= now


def test_values_keep_their_attributes():
    topology = aggplan.read_topology("fat-tree:k=4")
    chunks = [("h1", 5), ("h9", 5)]
    plan, compared = aggplan.plan(topology, chunks), aggplan.compare(topology, chunks, effort=0)
    keyed = aggplan.plan_reducers(topology, chunks, 2, effort=0)
    run = aggplan.simulate_job(topology, aggplan.Workload(2, 1), steps=1)
    estimate, costs = aggplan.estimate(plan), "cost unplanned_cost cross_rack_bytes notes to_dict"
    for value, names in [
        (topology, "hosts racks nodes links priced notes rack_of to_dict"),
        (topology.nodes[0], "name kind aliases speed memory"),
        (topology.links[0], "a b bandwidth latency cost"),
        (plan, f"topology root chunks merges transfers schedule size_model algorithm {costs}"),
        (plan, "objective engine problem_class guarantee lower_bound gap operations"),
        (plan.merges[0], "id host inputs size"),
        (plan.transfers[0], "id source target size"),
        (plan.schedule, "root chunks levels result to_dict"),
        (keyed, f"plans hottest {costs}"),
        (keyed.hottest, "number host intake"),
        (compared, "rows planned baseline frontier skipped without_overlap notes to_dict"),
        (compared.planned, "name kind plan finish_time cost cross_rack_bytes"),
        (estimate, "finish_time timeline links bottleneck bytes_per_link bytes_per_tier"),
        (estimate, "peak_fan_in peak_memory notes to_dict"),
        (estimate.timeline[0], "kind id source target size start end"),
        (estimate.bottleneck, "source target tier bytes busy"),
        (run, "job estimate source mappers reducers map_outputs proven lower_bound notes"),
        (run, "with_combiners to_dict"),
        (run.job, "shares"),
    ]:
        assert [name for name in names.split() if not hasattr(value, name)] == []


def test_a_plan_prints_its_table_in_a_process_that_only_unpickled_it():
    topology = aggplan.read_topology({"racks": {"r1": "h[1-3]"}})
    plan = aggplan.plan(topology, [("h2", 10), ("h3", 10)])
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    printed = subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps(plan))
    assert printed.decode() == f"{plan}\n"
    assert "Planned cost" in str(plan)
