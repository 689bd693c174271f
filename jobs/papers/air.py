"""Makes a clean corpus sound like radio, and mixes the speech over music that it lacks.

python -m jobs.papers.air CORPUS.csv FOLDER    # writes FOLDER/aired.csv and 110 MB an hour
"""

import csv
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.io import wavfile

from airsift.analysis.steps import Media
from airsift.audio.shards import Shard, ShardReader
from airsift.grid import SAMPLE_RATE
from airsift.inputs.annotations import read_annotations
from airsift.labels import Label
from jobs.papers import effects

SHARE_OF_VOICES_MIXED = 0.7
BED_DB = (-16, -3)


class Clip(NamedTuple):
    samples: np.ndarray
    label: Label
    group: str


def samples_of(recording):
    with open(recording, "rb") as file, Media(file, "").open(None) as track:
        return np.concatenate(list(ShardReader(track, Shard()).samples()))


def aired_clips(corpus):
    """`corpus` has one label to a file; its `kind` column marks music that is `instrumental`."""
    annotated = read_annotations(corpus)
    by_label = {label: [a for a in annotated if a.spans.labels[0] == label] for label in Label}
    noises = [samples_of(one.recording) for one in by_label[Label.NOISE]]
    beds = [one for one in by_label[Label.MUSIC] if one.kind == "instrumental"]
    for seed, one in enumerate(by_label[Label.SPEECH] + by_label[Label.MUSIC]):
        rng, samples = np.random.default_rng(seed), samples_of(one.recording)
        if one.spans.labels[0] == Label.MUSIC:
            yield Clip(effects.aired(samples, rng), Label.MUSIC, one.group)
            continue
        voice = effects.spoken(samples, noises[rng.integers(len(noises))], rng)
        yield Clip(effects.aired(voice, rng), Label.SPEECH, one.group)
        if rng.random() < SHARE_OF_VOICES_MIXED:
            bed = samples_of(beds[rng.integers(len(beds))].recording)
            mix = effects.over(samples, bed, rng.uniform(*BED_DB), rng)
            yield Clip(effects.aired(mix, rng), Label.BOTH, one.group)


def write_clips(clips, table):
    table.parent.mkdir(parents=True, exist_ok=True)
    with table.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["file", "start", "end", "label", "group"])
        for number, (samples, label, group) in enumerate(clips):
            name = f"{table.stem}-{number:04}.wav"
            pcm = (np.clip(samples, -1, 1) * 32767).astype(np.int16)
            wavfile.write(table.parent / name, SAMPLE_RATE, pcm)
            rows.writerow([name, 0, len(samples) / SAMPLE_RATE, label.text, group])
    return table


if __name__ == "__main__":
    write_clips(aired_clips(sys.argv[1]), Path(sys.argv[2]) / "aired.csv")
