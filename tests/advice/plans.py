"""The log of a query, from its operators and their counts. Each stage runs on all four hosts."""

from itertools import count

from benchmarks.made_up_logs import spark_event, spark_stage, spark_task

from .samples import HOSTS, MB, node

_numbers = count(100)


def operator(name, text, *children, rows=None, **facts):
    metrics = {} if rows is None else {"written" if name == "Exchange" else "rows": next(_numbers)}
    return node(name, text, *children, **metrics) | {"rows": rows, **facts}


def table(columns, rows, left=None):
    """`left` is how many rows pass its filter."""
    scan = operator("Scan parquet", f"[{columns}]", rows=rows)
    return scan if left is None else operator("Filter", "(x#99 > 1)", scan, rows=left)


def shuffle(child, keys, megabytes, read="coalesced"):
    by_key = f"hashpartitioning({keys}, 4), ENSURE_REQUIREMENTS"
    exchange = operator("Exchange", by_key, child, rows=child["rows"], size=megabytes * MB)
    return operator("AQEShuffleRead", read, exchange)


def broadcast(child, megabytes):
    """`megabytes` are those of its compressed rows."""
    return operator("BroadcastExchange", "", child, rows=child["rows"], size=megabytes * MB)


def join(left, right, keys, rows, how="Inner"):
    name = "BroadcastHashJoin" if right["nodeName"] == "BroadcastExchange" else "SortMergeJoin"
    return operator(name, "[{}], [{}], ".format(*keys.split("=")) + how, left, right, rows=rows)


def events(plan):
    yield spark_event("SQLExecutionStart", executionId=0, sparkPlanInfo=plan, description="q")
    yield from _stage(plan, plan, count())
    yield spark_event("SQLExecutionEnd", executionId=0)


def _stage(top, writer, stages):
    """The stage that runs `top`, after those that it needs. Gives its number.

    An exchange that stands in the plan twice is reused.
    """
    if "stage" in writer:
        return writer["stage"]
    counts, sources, pending = [], {}, [top]
    while pending:
        found = pending.pop()
        if found["nodeName"].endswith("Exchange"):
            stage = yield from _stage(found["children"][0], found, stages)
            if found["nodeName"] == "Exchange":
                sources[stage] = sources.get(stage, 0) + found["size"]
        else:
            counts.append(found)
            pending += found["children"]
    number, size = next(stages), writer.get("size", 0)
    if writer is not top:
        writer["stage"] = number
    is_map = writer["nodeName"] == "Exchange"
    values = [
        {"ID": metric["accumulatorId"], "Value": str(counted["rows"])}
        for counted in [*counts, writer]
        for metric in counted["metrics"]
    ]
    values.append({"ID": 0, "Name": "internal.metrics.resultSize", "Value": size + 8000})
    rdd = {"RDD ID": number, "Parent IDs": list(sources), "Number of Partitions": 4}
    yield spark_event("JobStart", Job_ID=number, Stage_IDs=[number])
    submitted = spark_stage("Submitted", number, 4, **{"RDD Info": [rdd]})
    yield submitted | {"Properties": {"spark.sql.execution.id": "0"}}
    read = sum(sources.values()) // 16
    for index, host in enumerate(HOSTS):
        task = spark_task(number, index, host, size // 4 if is_map else None)
        fetched = {"Local Bytes Read": read, "Remote Bytes Read": 3 * read}
        task["Task Metrics"]["Shuffle Read Metrics"] = fetched
        yield task
    yield spark_stage("Completed", number, 4, Accumulables=values)
    yield spark_event("JobEnd", Job_ID=number)
    return number
