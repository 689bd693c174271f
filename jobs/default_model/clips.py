"""The gathered audio, decoded once into one file that every stage maps, and its split."""

import csv
from pathlib import Path

import numpy as np

from airsift.grid import SAMPLE_RATE
from airsift.models.net.augment.pool import Clip
from jobs.default_model.files import read
from jobs.default_model.split import is_held_out


def load_clips(table: Path) -> tuple[list[Clip], list[Clip]]:
    """Those to train on, and those held out. Their samples are 16-bit floats."""
    with open(table) as opened:
        rows = list(csv.DictReader(opened))
    samples_file, ends_file = table.with_name("samples.f16"), table.with_name("ends.npy")
    if not ends_file.exists():
        with open(samples_file, "wb") as file:
            sizes = [file.write(read(table.parent / r["file"]).astype(np.float16)) for r in rows]
        np.save(ends_file, np.cumsum(sizes) // 2)
    pieces = np.split(np.asarray(np.memmap(samples_file, np.float16, "r")), np.load(ends_file)[:-1])
    sides: tuple[list[Clip], list[Clip]] = [], []
    for row, samples in zip(rows, pieces, strict=True):
        if len(samples) >= SAMPLE_RATE / 2:
            clip = Clip(samples, row["kind"], row["group"], row["sex"])
            sides[is_held_out(clip.group)].append(clip)
    return sides


def seconds_by_kind(clips: list[Clip]) -> dict[str, float]:
    kinds = sorted({clip.kind for clip in clips})
    return {k: sum(len(c.samples) for c in clips if c.kind == k) / SAMPLE_RATE for k in kinds}
