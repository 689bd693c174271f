"""Gathers the audio that the shipped nets learn from, and lists it in FOLDER/gathered.csv."""

import csv
import logging
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr

from airsift.grid import SAMPLE_RATE
from jobs.default_model import made
from jobs.default_model.corpus import corpus_rows
from jobs.default_model.recorded import Sound, sounds_of
from jobs.default_model.yamnet import Yamnet

log = logging.getLogger("airsift")

SEED = 1
COLUMNS = ("file", "kind", "group", "sex")

# Suffix, sample rate, subtype and range of libsndfile's compression level.
PLAIN = ("wav", SAMPLE_RATE, "PCM_16", (0, 0))
MP3 = ("mp3", SAMPLE_RATE, "MPEG_LAYER_III", (0.6, 0.99))
OPUS = ("opus", SAMPLE_RATE, "OPUS", (0.9, 0.99))
GSM = ("wav", 8000, "GSM610", (0, 0))
USUAL_CODECS = (*[PLAIN] * 17, MP3, MP3, OPUS)
"""Every kind goes through some, or a codec's sound would be a clue to the label."""
HARSH_CODECS = (MP3, MP3, OPUS, GSM, GSM)


def gather(corpus_table: Path, yamnet: Yamnet, folder: Path) -> Path:
    cache = folder / "downloads"
    corpus = corpus_rows(corpus_table, cache)
    with open(Path(__file__).with_name("sources.csv")) as table:
        makers = {
            f"{source['group']}-{source['content']}": partial(sounds_of, source, cache, yamnet)
            for source in csv.DictReader(table)
        }
    makers |= {make.__name__: partial(make, corpus, cache) for make in made.MAKERS}
    for name, make in makers.items():
        if not (folder / name / "rows.txt").exists():
            log.info("Gathering %s", name)
            rng = np.random.default_rng([SEED, zlib.crc32(name.encode())])
            save(make(rng), folder / name, rng)
    with open(folder / "gathered.csv", "w", newline="") as table:
        writer = csv.DictWriter(table, COLUMNS, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(corpus)
        table.writelines((folder / name / "rows.txt").read_text() for name in makers)
    return folder / "gathered.csv"


def save(sounds: Iterator[Sound], folder: Path, rng: np.random.Generator) -> None:
    """Writes the sounds, some through real codecs, and then their table, which marks them done."""
    folder.mkdir(parents=True, exist_ok=True)
    codecs = HARSH_CODECS if folder.name == made.again.__name__ else USUAL_CODECS
    rows = []
    for index, sound in enumerate(sounds):
        if len(sound.samples) < SAMPLE_RATE or not sound.samples.std() > 1e-4:
            continue
        suffix, rate, subtype, levels = codecs[rng.integers(len(codecs))]
        file = folder / f"{index:04}.{suffix}"
        samples = soxr.resample(sound.samples.astype(np.float32), SAMPLE_RATE, rate)
        samples *= 0.7 / np.abs(samples).max()
        soundfile.write(
            file,
            samples,
            rate,
            subtype,
            format="OGG" if suffix == "opus" else None,
            compression_level=rng.uniform(*levels) or None,
        )
        rows.append((f"{folder.name}/{file.name}", sound.kind, sound.group, sound.sex))
    with open(folder / "rows.txt", "w", newline="") as table:
        csv.writer(table).writerows(rows)
