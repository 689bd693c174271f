"""Gathers the audio that the default model learns from.

    python jobs/default_model/gather.py CORPUS.csv FOLDER

It downloads Debian packages, makes music and singing, and lists those and the corpus in
FOLDER/gathered.csv. It needs `apt-get`, `dpkg-deb`, `fluidsynth`, and the Python packages mido,
soundfile and soxr.
"""

import csv
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import singing
import soundfile
import soxr
import tunes
import vocoder
from debian import excerpts, files_of, read, trimmed

from airsift.grid import SAMPLE_RATE

SEED = 1
COLUMNS = ("file", "start", "end", "label", "kind", "group")
SOUNDFONTS = ("fluid-soundfont-gm", "timgm6mb-soundfont")
RANDOM_TUNES = 400
MADE_SONGS = 1200
SPEECH_MINUTES_PER_PACKAGE = 20
MOST_LIKE_RADIO = "ami-|dj-phonetic|librispeech|fleurs|-open/|cc-songs|lehrer|rap|hip|librosa"
"""Fluent talk, real songs and rap. Most of these corpus files are heard a second time."""

# Suffix, sample rate, subtype and range of libsndfile's compression level.
LOSSLESS = ("flac", SAMPLE_RATE, "PCM_16", (0, 0))
VORBIS = ("ogg", SAMPLE_RATE, "VORBIS", (0.6, 1))
MP3 = ("mp3", SAMPLE_RATE, "MPEG_LAYER_III", (0.6, 0.99))
OPUS = ("opus", SAMPLE_RATE, "OPUS", (0.93, 0.99))
GSM = ("wav", 8000, "GSM610", (0, 0))
USUAL_CODECS = (VORBIS, VORBIS, MP3, LOSSLESS)
HARSH_CODECS = (MP3, MP3, MP3, MP3, MP3, OPUS, GSM)


class Sound(NamedTuple):
    samples: np.ndarray
    label: str
    kind: str
    group: str
    codecs: tuple = USUAL_CODECS


def from_debian(source: dict[str, str], cache: Path, rng: np.random.Generator) -> Iterator[Sound]:
    files = files_of(source["package"], source["files"], cache)
    content, group = source["content"], source["group"]
    if content in ("instrumental", "song"):
        for file in files:
            for samples in excerpts(file, 2 if content == "instrumental" else 4, 25):
                yield Sound(samples, "music", content, group)
    elif content == "loops":
        for file in files:
            yield Sound(np.resize(read(file), 15 * SAMPLE_RATE), "music", "instrumental", group)
    elif content == "scores":
        for file in files:
            samples = tunes.render(tunes.opening(file, 35), soundfonts(cache)[0])
            yield Sound(trimmed(samples), "music", "instrumental", group)
    else:
        label = "speech" if content == "speech" else "noise"
        takes, room = [], SPEECH_MINUTES_PER_PACKAGE * 60 * SAMPLE_RATE
        for index in rng.permutation(len(files)):
            if room > 0:
                takes.append(trimmed(read(files[index], length_s=20)))
                room -= len(takes[-1])
        joined = np.concatenate(takes)
        for samples in np.array_split(joined, 1 + len(joined) // (60 * SAMPLE_RATE)):
            yield Sound(samples, label, "crowd" if content == "crowd" else "", group)


def soundfonts(cache: Path) -> list[Path]:
    return [files_of(package, r"sf2$", cache)[0] for package in SOUNDFONTS]


def random_tunes(cache: Path, rng: np.random.Generator) -> Iterator[Sound]:
    fonts = soundfonts(cache)
    for index in range(RANDOM_TUNES):
        samples = tunes.render(tunes.random_tune(15, rng), fonts[index % 4 == 0])
        yield Sound(trimmed(samples), "music", "instrumental", f"tunes/{index % 25}")


def made_singing(corpus: list[dict], rng: np.random.Generator) -> Iterator[Sound]:
    talk = [row for row in corpus if row["label"] == "speech" and float(row["end"]) > 6]
    for index in rng.integers(len(talk), size=MADE_SONGS):
        voice = vocoder.analyse(read(talk[index]["file"], length_s=12))
        singers = rng.choice([1, 1, 1, 1, 1, 1, 1, 1, 2, 4])
        group = talk[index]["group"]
        yield Sound(singing.sung(voice, singers, 12, rng), "music", "made-singing", group)
        if rng.random() < 0.6:
            yield Sound(singing.respoken(voice, rng), "speech", "", group)


def recoded(corpus: list[dict], rng: np.random.Generator) -> Iterator[Sound]:
    """Some of the corpus again, as a low bit rate or a mobile telephone leaves it."""
    for row in corpus:
        if rng.random() < (0.9 if re.search(MOST_LIKE_RADIO, row["file"].as_posix()) else 0.1):
            samples = read(row["file"], length_s=60)
            yield Sound(samples, row["label"], row["kind"], row["group"], HARSH_CODECS)


def save(sounds: Iterator[Sound], folder: Path, rng: np.random.Generator) -> None:
    """Writes the sounds through real codecs, and then their table, which marks them done."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for index, sound in enumerate(sounds):
        if len(sound.samples) < SAMPLE_RATE or sound.samples.std() < 1e-4:
            continue
        suffix, rate, subtype, levels = sound.codecs[rng.integers(len(sound.codecs))]
        file = folder / f"{index:04}.{suffix}"
        samples = soxr.resample(sound.samples, SAMPLE_RATE, rate)
        samples *= 0.7 / np.abs(samples).max()
        soundfile.write(
            file,
            samples,
            rate,
            subtype,
            format="OGG" if suffix == "opus" else None,
            compression_level=rng.uniform(*levels) or None,
        )
        end = round(len(samples) / rate, 2)
        rows.append((f"{folder.name}/{file.name}", 0, end, sound.label, sound.kind, sound.group))
    with open(folder / "rows.txt", "w", newline="") as table:
        csv.writer(table).writerows(rows)


def is_wanted(row: dict) -> bool:
    """Halting readers and spelled letters are near to singing, and rare on air: half will do."""
    return row["source"] not in ("speechocean762", "an4") or zlib.crc32(row["group"].encode()) & 1


def gather(corpus_table: Path, folder: Path) -> None:
    with open(corpus_table) as table:
        corpus = [r | {"file": corpus_table.parent / r["file"]} for r in csv.DictReader(table)]
    with open(Path(__file__).with_name("debian.csv")) as table:
        sources = list(csv.DictReader(table))
    cache = folder / "debian"
    makers = {f"{s['package']}-{s['content']}": (from_debian, s, cache) for s in sources}
    makers["singing"] = (made_singing, corpus)
    makers["tunes"] = (random_tunes, cache)
    makers["recoded"] = (recoded, corpus)
    for name, (make, *arguments) in makers.items():
        if not (folder / name / "rows.txt").exists():
            print(name, file=sys.stderr)
            rng = np.random.default_rng([SEED, zlib.crc32(name.encode())])
            save(make(*arguments, rng), folder / name, rng)
    rows = "".join((folder / name / "rows.txt").read_text() for name in makers)
    with open(folder / "gathered.csv", "w", newline="") as table:
        writer = csv.DictWriter(table, COLUMNS, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(r | {"file": r["file"].resolve()} for r in corpus if is_wanted(r))
        table.write(rows)


if __name__ == "__main__":
    gather(*map(Path, sys.argv[1:]))
