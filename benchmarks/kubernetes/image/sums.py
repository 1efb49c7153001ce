"""Sums vectors for each request in a folder, as Queries.java runs SQL.

A request is "WAY VECTORS BYTES", where WAY is "stock" or "planned". It knows no topology.
"""

import itertools
import sys
import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from pyspark import SparkContext

from aggplan.spark import planned


def is_exact(context: SparkContext, way: str, count: int, size: int) -> bool:
    def vector(seed: int) -> np.ndarray:
        return np.random.default_rng(seed).bit_generator.random_raw(size // 8)

    with planned() if way == "planned" else nullcontext():
        total = context.parallelize(range(count), count).map(vector).treeReduce(np.add)
    return np.array_equal(total, sum(map(vector, range(count))))


def main(folder: Path) -> None:
    with SparkContext() as context:
        for number in itertools.count():
            request = folder / f"{number}.request"
            while not request.exists():
                time.sleep(0.05)
            if not (words := request.read_text().split()):
                return
            way, count, size = words
            (draft := folder / "draft").write_text(
                str(is_exact(context, way, int(count), int(size)))
            )
            draft.rename(folder / f"{number}.answer")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
