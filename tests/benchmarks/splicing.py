"""Ten examples of three classes, and a programme with other speakers and songs spliced in."""

import csv
from pathlib import Path

import numpy as np
import soundfile

from tests.support.media import RATE

CLASSES = {"phone-in": "callers", "folk song": "folk-songs", "emotional talk": "emotional"}
EXAMPLES, INSERTS, SONG_EXCERPT_S = 10, 8, 10


def truth_of(folder):
    with open(folder / "truth.csv") as file:
        return list(csv.DictReader(file))


def clips_of(folder):
    """Each one's group and samples. A song is cut into excerpts."""
    for row in truth_of(folder):
        samples = soundfile.read(folder / row["file"], dtype="float32")[0]
        samples = samples[int(float(row["start"]) * RATE) : int(float(row["end"]) * RATE)]
        count = len(samples) // (SONG_EXCERPT_S * RATE) if row["label"] == "music" else 1
        yield from ((row["group"], clip) for clip in np.array_split(samples, count))


def spliced(dev: Path, seed):
    """The examples as (class, group, samples), and the programme as (class or None, samples)."""
    rng, examples, inserts = np.random.default_rng(seed), [], []
    for name, folder in CLASSES.items():
        clips = list(clips_of(dev / folder))
        clips = [clips[index] for index in rng.permutation(len(clips))]
        groups = rng.permutation(sorted({group for group, _ in clips}))
        taught = set(groups[: len(groups) // 2])
        examples += [(name, *clip) for clip in clips if clip[0] in taught][:EXAMPLES]
        others = [samples for group, samples in clips if group not in taught]
        per_insert = round(10 * RATE / np.mean([*map(len, others)])) or 1
        starts = range(0, len(others), per_insert)[:INSERTS]
        inserts += [(name, np.concatenate(others[at : at + per_insert])) for at in starts]
    programme = [(None, samples) for samples in _cuts(dev / "programme")]
    level = np.median([samples.std() for _, samples in programme])
    for name, samples in inserts:
        programme.insert(rng.integers(len(programme)), (name, samples * level / samples.std()))
    return examples, programme


def _cuts(folder):
    rows = truth_of(folder)
    audio = {f: soundfile.read(folder / f, dtype="float32")[0] for f in {r["file"] for r in rows}}
    for row in rows:
        yield audio[row["file"]][int(float(row["start"]) * RATE) : int(float(row["end"]) * RATE)]
