"""`relabel` against `label`, both with knn-bn and from the shell, on hours of stereo MP3.

python -m tests.benchmarks.relabel [--hours 100]
"""

import argparse
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from jobs.papers.material import DEMO
from tests.benchmarks.inputs import Inputs
from tests.benchmarks.measure import cost, table
from tests.support.jobs import AIRSIFT


def segments(out):
    return pq.read_table(out / "segments").sort_by(
        [(c, "ascending") for c in ("recording", "start_s")]
    )


def compare(folder, hours):
    audio = Inputs(DEMO.with_suffix(".ogg"), folder).copies(hours, seconds=3600)
    label = cost([*AIRSIFT, "label", audio, "-o", folder / "first", "--model", "knn-bn"])
    relabel = cost(
        [*AIRSIFT, "relabel", folder / "first", "-o", folder / "second", "--model", "knn-bn"]
    )
    row = table(f"{hours} hours", "", "label", "relabel", "ratio")
    row("wall s", label.wall_s, relabel.wall_s, label.wall_s / relabel.wall_s)
    row("CPU s", label.cpu_s, relabel.cpu_s, label.cpu_s / relabel.cpu_s)
    print("the same segments:", segments(folder / "first").equals(segments(folder / "second")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=100)
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(scratch), parser.parse_args().hours)
