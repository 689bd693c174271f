"""C4.5 against Weka's J48, then on up to 30 million frames.

python -m tests.benchmarks.c45 [--data DATA] [--millions 3 10 30]
"""

import argparse
import multiprocessing
import os
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris

from airsift.engine.cluster import Cluster
from airsift.engine.graph import Graph
from airsift.engine.partitions import DaskPartitions
from airsift.features.names import CASTAN_FEATURES
from airsift.models.c45.criterion import Options
from airsift.models.c45.fit import fit_c45
from airsift.models.examples import Examples, add_up
from airsift.models.recipes import C45Recipe
from jobs.papers.material import real_material, stand_in_material
from jobs.papers.second import LABELS
from tests.benchmarks.measure import largest_peak_mib
from tests.support.weka import run_j48


def against_j48(name, rows, training_rows):
    order = np.random.default_rng(0).permutation(len(rows))
    train, test = rows.take(order[:training_rows]), rows.take(order[training_rows:][:50_000])
    with tempfile.TemporaryDirectory() as folder:
        j48 = run_j48(Path(folder), train.columns, train.classes, test.columns, Options())
    started = time.perf_counter()
    tree = fit_c45(DaskPartitions([train]), np.bincount(train.classes), Options())
    seconds = time.perf_counter() - started
    same = np.mean(tree.counts.argmax(axis=1)[tree.leaves_of(test.columns)] == j48.predictions)
    print(
        f"{name}, {len(train):,} rows: {same:.2%} of {len(test):,} predictions the same; "
        f"{len(tree):,} nodes, J48 {j48.nodes:,}; "
        f"{seconds:.2f} s, J48 {j48.build_s:.2f} s ({j48.build_s / seconds:.1f}x)",
        flush=True,
    )


def cell_rows(extracted):
    """All 24 stored features, for each half second."""
    columns = extracted.result.features.cells.T
    classes = np.full(
        columns.shape[1], LABELS.index(extracted.supervision.spans.labels[0]), np.int8
    )
    return Examples(columns, classes, classes)


ROWS_IN_A_PARTITION = 500_000


def redrawn(frames, seed):
    """Real frames, each moved by a few percent, so that no two are alike."""
    rng = np.random.default_rng(seed)
    rows = frames.take(rng.integers(len(frames), size=ROWS_IN_A_PARTITION))
    factors = 1 + 0.03 * rng.standard_normal(rows.columns.shape, np.float32)
    return replace(rows, columns=rows.columns * factors)


def at_scale(frames, millions):
    """As `train --workers 2` fits, at its default options."""
    warnings.filterwarnings("ignore", "Sending large graph")  # the frames that are redrawn
    with Cluster(workers=2).open(spill=True) as executor:

        def graph_of(seed):
            graph = Graph()
            graph.keep(rows := graph.add(redrawn, frames, seed))
            graph.fetch(graph.add(len, rows))
            return graph

        seeds = range(millions * 1_000_000 // ROWS_IN_A_PARTITION)
        made = filter(None, executor.execute(map(graph_of, seeds)))
        rows = DaskPartitions([result.kept[0] for result in made], executor)
        counts = rows.reduce(lambda part: np.bincount(part.classes, minlength=len(LABELS)), add_up)
        before_s, started = sum(os.times()[:4]), time.perf_counter()
        model = C45Recipe().fit(rows, LABELS, counts)
        peak_mib = largest_peak_mib(os.getpid())
    used_s, wall_s = sum(os.times()[:4]) - before_s, time.perf_counter() - started
    print(
        f"{millions} million frames: {used_s:.0f} CPU s ({used_s / millions:.1f} a million), "
        f"{wall_s:.0f} s; {len(model.tree):,} nodes; "
        f"largest process {peak_mib:,.0f} MiB",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="holds corpus/ and dev/. Default: a stand-in from the demo")
    parser.add_argument("--millions", type=int, nargs="*", default=[3, 10, 30])
    arguments = parser.parse_args()
    corpus = (real_material(arguments.data) if arguments.data else stand_in_material()).corpus
    frames = Examples.join([one.extracted.examples(LABELS, CASTAN_FEATURES) for one in corpus])
    cells = Examples.join([cell_rows(one.extracted) for one in corpus])
    del corpus

    columns, classes = load_iris(return_X_y=True)
    against_j48("iris", Examples(columns.T.astype(np.float32), *[classes.astype(np.int8)] * 2), 100)
    against_j48("feature rows", cells, min(20_000, len(cells) * 3 // 4))
    against_j48("frames", frames, min(300_000, len(frames) * 3 // 4))
    for millions in arguments.millions:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            fresh.submit(at_scale, frames.take(np.arange(0, len(frames), 4)), millions).result()


if __name__ == "__main__":
    main()
