"""Which splits each of a Hadoop job's fused tasks runs."""

import random
from collections import Counter

import pytest

from aggplan.mrjob.hadoop.streaming_command import StreamingCommand
from aggplan.mrjob.hadoop.survey import Survey
from aggplan.mrjob.step.fusing import StoredSplit, Worker, fuse


def workers(*slots):
    return {f"h{n}": Worker(f"rack{n // 2}", count) for n, count in enumerate(slots)}


def held_by(*holders):
    return [StoredSplit(number, 100, hosts.split()) for number, hosts in enumerate(holders)]


def splits_per_host(fusion):
    return Counter(task.host for task in fusion.tasks for _ in task.splits)


@pytest.mark.parametrize("seed", range(30))
def test_every_split_runs_once_in_a_task_that_fits_its_host(seed):
    draw = random.Random(seed)
    cluster = workers(*draw.choices(range(1, 17), k=draw.randint(1, 12)))
    names, widest = [*cluster, "no worker"], draw.randint(1, 8)
    lengths = sorted(draw.choices([0, 1, 50, 128], k=draw.randint(0, 300)), reverse=True)
    splits = [StoredSplit(n, size, draw.sample(names, n % 3)) for n, size in enumerate(lengths)]
    fusion = fuse(splits, cluster, widest)
    assert sorted(split for task in fusion.tasks for split in task.splits) == splits
    for task in fusion.tasks:
        assert fusion.lanes <= min(cluster[task.host].slots, widest)
        assert 0 < len(task.splits) <= 16 * fusion.lanes


def test_replicated_splits_are_spread_over_all_their_holders():
    fusion = fuse(held_by(*["h0 h1 h2", "h0 h2 h3"] * 12), workers(2, 2, 2, 2), widest=8)
    assert splits_per_host(fusion) == dict.fromkeys(["h0", "h1", "h2", "h3"], 6)
    assert (len(fusion.tasks), fusion.lanes) == (4, 2)
    assert all(task.host in split.hosts for task in fusion.tasks for split in task.splits)


def test_a_large_host_gets_more_splits_and_a_task_for_every_four_slots():
    fusion = fuse(held_by(*["h0 h1"] * 40), workers(16, 4), widest=8)
    assert splits_per_host(fusion) == {"h0": 32, "h1": 8}
    assert Counter(task.host for task in fusion.tasks) == {"h0": 4, "h1": 1}


def test_a_host_that_holds_too_much_shares_with_its_rack_first():
    splits = held_by(*["h0"] * 12, *["h2 h3"] * 10)
    fusion = fuse(splits, workers(2, 2, 2, 2), widest=2)
    assert splits_per_host(fusion) == {"h0": 7, "h1": 5, "h2": 5, "h3": 5}


def test_one_split_on_each_host_combines_nothing():
    fusion = fuse(held_by("h0", "h1"), workers(8, 8), widest=8)
    assert (fusion.combines, fusion.lanes) == (False, 1)


def surveyed(folder, *rows):
    sizes = [
        f"container\t{size}" for size in ("map\t1024\t1", "master\t512\t1", "largest\t8192\t4")
    ]
    (folder / "survey").write_text("".join(f"{row}\n" for row in [*sizes, *rows]))
    return Survey.read(folder)


def test_a_fused_task_asks_for_room_for_its_lanes_beside_the_application_master(tmp_path):
    survey = surveyed(tmp_path, "worker\th0.example\t/r\t4096\t3", *["split\t9\tH0+gone"] * 6)
    assert survey.splits[0].hosts == ["h0.example", "gone"]
    assert survey.fusion_settings(StreamingCommand.parse((), [])) == {
        "aggplan.input.format": "org.apache.hadoop.mapred.TextInputFormat",
        "aggplan.splits": 6,
        "aggplan.lanes": 3,
        "mapreduce.map.memory.mb": 3072,
        "mapreduce.map.cpu.vcores": 2,
    }


def test_without_yarn_one_task_runs_the_maps_in_turn(tmp_path):
    fusion = surveyed(tmp_path, *["split\t9\tlocalhost"] * 3).fusion
    assert ([len(task.splits) for task in fusion.tasks], fusion.lanes) == ([3], 1)
