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
from airsift.inputs.annotations import folds_of_groups, read_annotations
from airsift.labels import Label
from airsift.models.examples import FOLDS
from jobs.papers import effects

SHARE_OF_VOICES_MIXED = 0.7
BED_DB = (-16, -3)

UNLICENSED, A_CAPPELLA, SECOND_TAKE = "unlicensed songs", "a cappella", "second takes of music"
LEFT_OUT = frozenset({UNLICENSED})
"""Of the shipped models' training set, as `choose.py` finds best."""


class Clip(NamedTuple):
    samples: np.ndarray
    label: Label
    group: str
    fold: int = 0
    tags: frozenset[str] = frozenset()
    """The optional parts of the training set that it belongs to."""


def samples_of(recording):
    with open(recording, "rb") as file, Media(file, "").open(None, mixes=True) as track:
        return np.concatenate(list(ShardReader(track, Shard()).samples()))


def aired_clips(corpus, left_out=LEFT_OUT):
    """`corpus` has one label to a file, and a `kind` for music. No clip depends on `left_out`."""
    annotated = read_annotations(corpus)
    by_label = {label: [a for a in annotated if a.spans.labels[0] == label] for label in Label}
    voices, music = by_label[Label.SPEECH], by_label[Label.MUSIC]
    fold_of = folds_of_groups(voices + [one for one in music if not _is_unlicensed(one)], FOLDS)
    noises = [samples_of(one.recording) for one in by_label[Label.NOISE]]
    for seed, one in enumerate(voices):
        rng, samples = np.random.default_rng(seed), samples_of(one.recording)
        fold = fold_of[one.group]
        voice = effects.spoken(samples, noises[rng.integers(len(noises))], rng)
        yield Clip(effects.aired(voice, rng), Label.SPEECH, one.group, fold)
        if rng.random() < SHARE_OF_VOICES_MIXED:
            # From the voice's own fold, so that no artist is on both sides of a test.
            beds = [m for m in music if m.kind == "instrumental" and fold_of[m.group] == fold]
            bed = samples_of(beds[rng.integers(len(beds))].recording)
            mix = effects.over(samples, bed, rng.uniform(*BED_DB), rng)
            yield Clip(effects.aired(mix, rng), Label.BOTH, one.group, fold)
    for seed, one in enumerate(music, len(voices)):
        rng, samples = np.random.default_rng(seed), samples_of(one.recording)
        own = {UNLICENSED: _is_unlicensed(one), A_CAPPELLA: one.kind == "a-cappella"}
        for is_second in (False, True):
            tags = frozenset(tag for tag, has in (own | {SECOND_TAKE: is_second}).items() if has)
            if not tags & left_out:
                fold = fold_of.get(one.group, seed % FOLDS)
                yield Clip(effects.aired(samples, rng), Label.MUSIC, one.group, fold, tags)


def _is_unlicensed(annotated):
    return annotated.group == "generated-songs"


def write_clips(clips, table):
    table.parent.mkdir(parents=True, exist_ok=True)
    with table.open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["file", "start", "end", "label", "group"])
        for number, (samples, label, group, *_) in enumerate(clips):
            name = f"{table.stem}-{number:04}.wav"
            pcm = (np.clip(samples, -1, 1) * 32767).astype(np.int16)
            wavfile.write(table.parent / name, SAMPLE_RATE, pcm)
            rows.writerow([name, 0, len(samples) / SAMPLE_RATE, label.text, group])
    return table


if __name__ == "__main__":
    write_clips(aired_clips(sys.argv[1]), Path(sys.argv[2]) / "aired.csv")
