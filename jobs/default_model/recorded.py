"""The recordings that `sources.csv` lists, as labelled sounds. Nobody listens to them.

A label comes from the source's description and the file's name, and YAMNet screens it.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from numpy.random import Generator

from airsift.grid import SAMPLE_RATE
from jobs.default_model import tunes
from jobs.default_model.downloads import files_of
from jobs.default_model.files import excerpts, joined, read, trimmed
from jobs.default_model.yamnet import MUSIC, SPEECH, Yamnet

UNLABELLED = "unlabelled"
"""The kind of a sound that only the teacher describes."""

MINUTES_PER_SOURCE = {"speech": 20, "voices": 120, "effects": 40, "vocal": 40}
EXCERPTS = {"instrumental": (3, 25), "song": (8, 25), "a-cappella": (1, 25)}
KIND_BY_NAME = {
    "laughter": r"laugh|giggl|chuckl",
    "applause": r"applau|clapping",
    "crowd": r"crowd|cheering",
    "vocal": r"/player/.*(pain|death|gasp|drown|fall|jump|gurp)|cough|sneez|scream|grunt|groan|moan"
    r"|sigh(?!t)|yawn|snor[ei]|burp|hiccup|breath|chew|gargl|gulp|slurp|sniff|cheek|mouth|lips|kiss"
    r"|(human|female|male|dwarf|elf|orc|mermaid|mermen|ogre|troll|goblin).*(hit|die|death|dead)",
    "noise": r"engine|motor|alarm|siren|car_?horn|honk|buzz|machine|drill|phone_|door|rotor|vehicle"
    r"|thrust|generator|saw\b|vacuum|dryer|blender|squeak|creak|train\b|beep|/animals/",
}


class Sound(NamedTuple):
    samples: np.ndarray
    kind: str
    group: str
    sex: str = ""


def sounds_of(
    source: dict[str, str], cache: Path, yamnet: Yamnet, rng: Generator
) -> Iterator[Sound]:
    files = files_of(source["origin"], source["files"], cache)
    content, group = source["content"], source["group"]
    if content in EXCERPTS:
        for file in files:
            for samples in excerpts(file, *EXCERPTS[content]):
                yield Sound(samples, content, group)
    elif content == "loops":
        for file in files:
            yield Sound(np.resize(read(file), 15 * SAMPLE_RATE), "instrumental", group)
    elif content == "scores":
        for file in files:
            samples = tunes.render(tunes.opening(file, 35), tunes.soundfonts(cache)[0])
            yield Sound(trimmed(samples), "instrumental", group)
    else:
        alike = defaultdict(list)
        for file, samples in _short_clips(files, MINUTES_PER_SOURCE.get(content, 20), rng):
            if content == "effects":
                alike[_kind_of_effect(file, samples, yamnet), group, ""].append(samples)
            elif content != "voices":
                alike[content, group, ""].append(samples)
            elif yamnet(samples[: 2 * SAMPLE_RATE])[:, SPEECH].max() > -1:
                alike["speech", *speaker_of(file)].append(trimmed(samples, 0.1))
        for key, clips in alike.items():
            for samples in joined(clips, 0.2 if key[0] == "speech" else 0.6, rng):
                yield Sound(samples, *key)


def _short_clips(
    files: list[Path], minutes: float, rng: Generator
) -> Iterator[tuple[Path, np.ndarray]]:
    room = minutes * 60 * SAMPLE_RATE
    for index in rng.permutation(len(files)):
        try:
            samples = trimmed(read(files[index], length_s=15))
        except soundfile.LibsndfileError:  # games keep some sounds in forms of their own
            continue
        if len(samples) > SAMPLE_RATE / 10:
            yield files[index], samples
        if (room := room - len(samples)) < 0:
            return


def _kind_of_effect(file: Path, samples: np.ndarray, yamnet: Yamnet) -> str:
    name = "/" + "/".join(file.parts[-4:]).lower()
    named = next((kind for kind, words in KIND_BY_NAME.items() if re.search(words, name)), None)
    speech, music = yamnet(samples[: 4 * SAMPLE_RATE])[:, [SPEECH, MUSIC]].mean(axis=0)
    if named:
        return named if named == "laughter" or speech < 3 else UNLABELLED
    return "noise" if speech < -1.5 and music < -1 else UNLABELLED


def speaker_of(file: Path) -> tuple[str, str]:
    """The group that the corpus gives this speaker, and the sex that the source states."""
    if file.parent.name == "AudioWAV":
        actor = _table(file.parent.with_name("VideoDemographics.csv"), "ActorID")[file.name[:4]]
        return f"crema-d-{actor['ActorID']}", actor["Sex"].lower()
    clip = _table(file.parent.with_name("validated.tsv"), "path")[file.name]
    sex = clip["gender"] if clip["gender"] in ("female", "male") else ""
    return f"cv-{clip['client_id'][:10]}", sex


@cache
def _table(path: Path, key: str) -> dict[str, dict[str, str]]:
    with open(path) as table:
        form = {"delimiter": "\t", "quoting": csv.QUOTE_NONE} if path.suffix == ".tsv" else {}
        return {row[key]: row for row in csv.DictReader(table, **form)}
