"""`relabel` against `label`, both from the shell, on hours of stereo MP3; and at ten times that.

python -m tests.benchmarks.relabel [--hours 20]
"""

import argparse
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import airsift
from airsift.storage.locations import Location
from airsift.tables.columns import replaced
from airsift.tables.output import Output
from airsift.tables.parts import stage
from airsift.tables.reading import open_tables
from airsift.tables.registry import SCHEMAS
from jobs.papers.material import DEMO
from tests.benchmarks.inputs import Inputs
from tests.benchmarks.measure import cost, table
from tests.support.jobs import AIRSIFT, put


def rows(out, name):
    return pq.read_table(out / name).sort_by([("recording", "ascending"), ("start_s", "ascending")])


def multiplied(out, new, times):
    """An OUT with each part `times` over, under other names."""
    source, output = open_tables(out), Output(Location.of(new))
    with output.writing(source.settings, {}, (out / "_airsift/model.airsift").read_bytes()):
        whole = {name: pa.concat_tables(source.read(name)) for name in SCHEMAS}
        for copy in range(times):
            renamed = {
                name: replaced(one, {"recording": [f"{n}.{copy}" for n in one[0].to_pylist()]})
                for name, one in whole.items()
            }
            output.commit([stage(output.location, renamed)])
    return new


def compare(folder, hours):
    audio = Inputs(DEMO.with_suffix(".ogg"), folder).copies(hours, seconds=3600)
    first, tagger, recording = folder / "first", folder / "tagger", next(audio.glob("*/*"))
    airsift.label(audio, first, progress=False)
    marks = f"file,start,end,label\n{recording},0,13,a\n{recording},13,27,b\n{recording},41,46,c\n"
    marks = put(folder / "marks.csv", marks.encode())
    airsift.train(marks, tagger, kind="tagger", stored=first)
    larger = {times: multiplied(first, folder / f"x{times}", times) for times in (10, 50)}
    row = table(
        "CPU seconds, and peak MiB", "", "hours", "label", "relabel", "ratio", "MiB", "same rows"
    )
    for name, options in {
        "a tagger": ["--model", tagger],
        "other options": ["--min-segment", 5, "--favour", "music"],
        "knn-bn": ["--model", "knn-bn"],
    }.items():
        direct, again = folder / f"{name} direct", folder / f"{name} again"
        label = cost([*AIRSIFT, "label", audio, "-o", direct, *options]).cpu_s
        for times, out in {1: first, 10: larger[10]}.items():
            spent = cost([*AIRSIFT, "relabel", out, "-o", f"{again}{times}", *options])
            made = Path(f"{again}1")
            same = all(
                rows(direct, t).equals(rows(made, t)) for t in ("segments", "tags", "features")
            )
            ratio = times * label / spent.cpu_s
            row(name, hours * times, times * label, spent.cpu_s, ratio, round(spent.peak_mib), same)
    row = table("Fitting a tagger with --stored", "hours in OUT", "CPU s", "MiB")
    for times, out in larger.items():
        own = put(folder / "own.csv", Path(marks).read_bytes().replace(b".mp3", b".mp3.0"))
        spent = cost([*AIRSIFT, "train", own, "--kind", "tagger", "--stored", out, "-o", tagger])
        row(hours * times, spent.cpu_s, round(spent.peak_mib))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=20)
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(scratch), parser.parse_args().hours)
