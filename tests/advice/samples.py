"""Small logs on four hosts in two zones, whose right figures can be worked out by hand."""

import json

from benchmarks.made_up_logs import spark_event, spark_job, spark_log

MB = 1_000_000
HOSTS = ["dn1", "dn2", "dn3", "dn4"]
ZONES = "zones: {a: [dn1, dn2], b: [dn3, dn4]}\n"
MAPS = [(host, 100 * MB) for host in HOSTS * 2]
"""Of these 800 MB, half are read in the other zone. Each zone could merge its own to 100 MB."""
METRICS = {
    "rows": "number of output rows",
    "written": "shuffle records written",
    "size": "data size",
}


def application(*jobs, id="app-1", name="nightly", **settings):
    start = spark_event("ApplicationStart", App_ID=id, App_Name=name)
    properties = {"spark.driver.host": "dn1", **settings}
    environment = spark_event("EnvironmentUpdate", Spark_Properties=properties)
    return spark_log([environment, start, *(event for job in jobs for event in job)])


def said(ended):
    """What a command printed, on one line."""
    assert ended.status == 0, ended.err
    return " ".join(ended.out.split())


def keyed(method, number=0, line="job.py:7"):
    return spark_job(number, MAPS, HOSTS, f"{method} at /srv/{line}")


def tree(number, result=100 * MB):
    """Half of the maps are merged on dn1 and half on dn3, which sends its result to dn1."""
    maps = [(host, 100 * MB) for host in sorted(HOSTS * 2)]
    for event in spark_job(number, maps, ["dn1", "dn3"], "treeAggregate at /srv/fit.py:20"):
        if event.get("Task Type") == "ResultTask":
            event["Task Metrics"]["Result Size"] = result
        yield event


def node(name, text="", *children, **metrics):
    """An operator of a plan. `metrics` gives the accumulator of each of `METRICS`."""
    listed = [{"name": METRICS[key], "accumulatorId": number} for key, number in metrics.items()]
    text = f"{name} {text}"
    return {"nodeName": name, "simpleString": text, "metrics": listed, "children": children}


def query(
    reader, writer, keys, function="sum", number=0, columns="k", uncompressed=0, input_rows=0
):
    """The maps write 8,000 records, of which the reducers make `keys` rows."""
    scan = node("Scan parquet", f"[{columns}#1L]")
    partial = node(writer, f"(functions=[partial_{function}(v#2)])", scan)
    by_key = "hashpartitioning(k#1L, 4), ENSURE_REQUIREMENTS"
    plan = node(reader, "", node("Exchange", by_key, partial, written=1, size=3), rows=2)
    yield spark_event("SQLExecutionStart", executionId=number, sparkPlanInfo=plan)
    read = {"ID": 4, "Name": "internal.metrics.input.recordsRead", "Value": input_rows}
    of_maps = [{"ID": 1, "Value": "8000"}, {"ID": 3, "Value": str(uncompressed)}, read]
    for event in keyed("collect", number):
        if event["Event"].endswith("StageSubmitted"):
            event["Properties"] = {"spark.sql.execution.id": str(number)}
        if event["Event"].endswith("StageCompleted"):
            is_map = event["Stage Info"]["Stage ID"] == 2 * number
            counted = of_maps if is_map else [{"ID": 2, "Value": str(keys)}]
            event["Stage Info"]["Accumulables"] = counted
        yield event


def recorded(crossed, stock, **fields):
    """The event with which the extension records an exchange that it planned."""
    record = {"format": "aggplan.run/1", "kind": "sql", "planned": True, **fields}
    record |= {"cross_rack_bytes": crossed, "stock_cross_rack_bytes": stock}
    return {"Event": "org.apache.spark.sql.aggplan.Recorded", "line": json.dumps(record)}
