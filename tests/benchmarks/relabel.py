"""`relabel` against `label`, both with knn-bn and from the shell, on hours of stereo MP3.

python -m tests.benchmarks.relabel [--hours 100]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq

from jobs.papers.material import DEMO


def timed(*words):
    """Wall and CPU seconds."""
    before, started = os.times(), time.perf_counter()
    subprocess.run([Path(sys.executable).with_name("airsift"), *words], check=True)
    after = os.times()
    return time.perf_counter() - started, sum(after[2:4]) - sum(before[2:4])


def segments(out):
    return pq.read_table(out / "segments").sort_by(
        [(c, "ascending") for c in ("recording", "start_s")]
    )


def compare(folder, hours):
    (audio := folder / "audio").mkdir()
    encode = ["-stream_loop", "59", "-i", DEMO.with_suffix(".ogg"), "-ar", "44100", "-ac", "2"]
    subprocess.run(["ffmpeg", "-v", "error", *encode, "-b:a", "128k", audio / "0.mp3"], check=True)
    for hour in range(1, hours):
        os.link(audio / "0.mp3", audio / f"{hour}.mp3")
    label = timed("label", audio, "-o", folder / "first", "--model", "knn-bn")
    relabel = timed("relabel", folder / "first", "-o", folder / "second", "--model", "knn-bn")
    for clock, slow, quick in zip(("wall", "CPU"), label, relabel, strict=True):
        print(f"{hours} h, {clock}: label {slow:.1f} s, relabel {quick:.2f} s, {slow / quick:.0f}x")
    print("the same segments:", segments(folder / "first").equals(segments(folder / "second")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=100)
    with tempfile.TemporaryDirectory() as scratch:
        compare(Path(scratch), parser.parse_args().hours)
