"""Sounds that are scarce among free recordings, and so are made. Each keeps its voice's group."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soxr
from numpy.random import Generator

from airsift.grid import SAMPLE_RATE
from airsift.models.net.augment import sounds
from jobs.default_model import beats, singing, talking, tunes
from jobs.default_model.downloads import files_of
from jobs.default_model.files import read, trimmed
from jobs.default_model.recorded import Sound
from jobs.default_model.signals import SIGNALS
from jobs.default_model.vocoder import Voice, analyse

Rows = list[dict]


def random_tunes(corpus: Rows, cache: Path, rng: Generator) -> Iterator[Sound]:
    fonts = tunes.soundfonts(cache)
    for index in range(140):
        samples = tunes.render(tunes.random_tune(15, rng), fonts[index % 4 == 0])
        yield Sound(trimmed(samples), "instrumental", f"tunes/{index % 25}")


def sung(corpus: Rows, cache: Path, rng: Generator) -> Iterator[Sound]:
    """Singing, and talk through the same vocoders, so that their sound tells nothing."""
    for voice, row in _voices(corpus, 1000, rng):
        singers = rng.choice([1, 1, 1, 1, 1, 1, 1, 2, 4, 4])
        yield Sound(singing.sung(voice, singers, 12, rng), "made-singing", row["group"])
        if rng.random() < 0.5:
            yield Sound(talking.respoken(voice, rng), "speech", row["group"])
        if rng.random() < 0.12:
            yield Sound(talking.whispered(voice, rng), "speech", row["group"])


def raised(corpus: Rows, cache: Path, rng: Generator) -> Iterator[Sound]:
    for voice, row in _voices([row for row in corpus if row["sex"]], 700, rng):
        yield Sound(talking.raised(voice, rng), "speech", row["group"], row["sex"])


def rap(corpus: Rows, cache: Path, rng: Generator) -> Iterator[Sound]:
    drums = [list(map(read, files_of("sonic-pi-samples", d, cache))) for d in beats.DRUMS]
    music = [row for row in corpus if row["kind"] == "instrumental"]
    for voice, row in _voices(corpus, 400, rng):
        beat_s = 60 / rng.uniform(78, 125)
        words = talking.rapped(voice, beat_s, 16, rng)
        words = sounds.in_room(words, rng.uniform(0.2, 0.9), rng) if rng.random() < 0.4 else words
        kit = [hits[rng.integers(len(hits))] for hits in drums]
        sampled = read(music[rng.integers(len(music))]["file"])
        backing = beats.backing(kit, sampled, beat_s, 16, rng)[: len(words)]
        mix = words / words.std() + backing / backing.std() * 10 ** (rng.uniform(-4, 7) / 20)
        yield Sound(np.tanh(mix / mix.std() / rng.uniform(2, 5)), "rap", row["group"])


def wordless(corpus: Rows, cache: Path, rng: Generator) -> Iterator[Sound]:
    """Laughs and moans, and babies' cries brought down to the pitch of an adult's."""
    for index, (voice, row) in enumerate(_voices(corpus, 400, rng)):
        laughing = index % 3 == 0
        kind = "laughter" if laughing else "vocal"
        yield Sound(talking.wordless(voice, laughing, rng), kind, f"made/{row['group']}")
    for row in corpus:
        if row["source"] == "donateacry":
            slowed = soxr.resample(read(row["file"]), rng.uniform(0.5, 0.8), 1)
            yield Sound(slowed, "vocal", row["group"])


def signals(corpus: Rows, cache: Path, rng: Generator) -> Iterator[Sound]:
    for index in range(360):
        make = SIGNALS[index % len(SIGNALS)]
        yield Sound(make(rng).astype(np.float32), "noise", f"made/{make.__name__}{index % 4}")


def again(corpus: Rows, cache: Path, rng: Generator) -> Iterator[Sound]:
    """Some of the corpus, to go through a low bit rate or a mobile telephone."""
    for row in corpus:
        if rng.random() < (0.6 if row["kind"] == "song" else 0.25 if row["sex"] else 0.1):
            yield Sound(read(row["file"], length_s=30), row["kind"], row["group"], row["sex"])


def applause(corpus: Rows, cache: Path, rng: Generator) -> Iterator[Sound]:
    for index in range(40):
        yield Sound(sounds.applause(8 * SAMPLE_RATE, rng), "applause", f"made/applause{index % 2}")


MAKERS = (sung, raised, rap, wordless, signals, again, random_tunes, applause)


def _voices(corpus: Rows, count: int, rng: Generator) -> Iterator[tuple[Voice, dict]]:
    talk = [row for row in corpus if row["kind"] == "speech" and float(row["end"]) > 5]
    for index in rng.integers(len(talk), size=count):
        start_s = rng.uniform(0, max(float(talk[index]["end"]) - 10, 0))
        samples = read(talk[index]["file"], length_s=start_s + 10)[int(start_s * SAMPLE_RATE) :]
        voice = analyse(samples)
        if len(singing.syllables(singing.vowels(voice))[0]) > 3:
            yield voice, talk[index]
