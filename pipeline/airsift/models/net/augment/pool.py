"""Labelled clips as mel power, by kind, each in several variants, ready to be mixed into mixtures.

What only samples can show (pitch, rooms, distortion) is varied here, once. The rest is varied
afresh for every mixture.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from airsift.features.frames import LONG_HOP, Floats, frames_of
from airsift.grid import LONG_FRAMES_PER_S, SAMPLE_RATE
from airsift.labels import Label
from airsift.models.net.augment import sounds
from airsift.models.net.layers import FRAMES_PER_TICK


class Kind(NamedTuple):
    label: Label
    hours: float
    """Variants are made until there is about this much."""
    speed: float
    """They run up to this many times faster or slower, pitch included."""
    reverberation_s: float


KINDS = {
    "speech": Kind(Label.SPEECH, 26, 1.17, 1.4),
    "both": Kind(Label.BOTH, 6, 1.12, 0.5),
    "song": Kind(Label.MUSIC, 16, 1.3, 1.2),
    "instrumental": Kind(Label.MUSIC, 20, 1.3, 1.8),
    "a-cappella": Kind(Label.MUSIC, 4, 1.4, 1.4),
    "made-singing": Kind(Label.MUSIC, 8, 1.12, 1.4),
    "rap": Kind(Label.MUSIC, 2, 1.12, 0.4),
    "noise": Kind(Label.NOISE, 4, 1.4, 1.2),
    "vocal": Kind(Label.NOISE, 2, 1.3, 0.9),
    "laughter": Kind(Label.NOISE, 1, 1.3, 1.2),
    "applause": Kind(Label.NOISE, 0.6, 1.3, 1.8),
    "crowd": Kind(Label.NOISE, 0.3, 1.3, 1.8),
}
"""An annotation's `kind` is one of these. Without one, the first with its label is taken."""

MOST_VARIANTS = 16
SAME_VOICE_SPEED = 1.07
"""Any faster or slower, and a voice may no longer be heard as of its own sex."""
_MADE_SOUNDS = {
    "static": sounds.static,
    "hum": sounds.hum,
    "tone": sounds.tone,
    "applause": sounds.applause,
}
_MADE_SOUND_S = 12


class Clip(NamedTuple):
    samples: Floats
    kind: str
    group: str
    sex: str = ""


class ClipSet:
    """The clips of one kind. Small groups are drawn from more than their length would suggest."""

    def __init__(self, clips: list[tuple[Floats, str]]) -> None:
        self.mels = [mel for mel, _ in clips]
        frames: Counter[str] = Counter()
        for mel, group in clips:
            frames[group] += len(mel)
        self._bounds = np.cumsum([len(mel) * frames[group] ** -0.3 for mel, group in clips])

    def excerpt(self, frames: int, rng: Generator) -> Floats:
        """A new array. Where the clip drawn is too short, others follow it."""
        parts = []
        while frames:
            mel = self.mels[self._bounds.searchsorted(rng.random() * self._bounds[-1])]
            start = rng.integers(max(len(mel) - frames, len(mel) // 8) + 1)
            parts.append(mel[start : start + frames])
            frames -= len(parts[-1])
        return np.concatenate(parts)


ClipPool = dict[str, ClipSet]
"""By kind. Speech whose sex is known is under that as well."""


def kind_of(label: Label, hint: str | None) -> str:
    """Silence is, to the net, one more sound that is neither speech nor music."""
    label = Label.NOISE if label is Label.SILENCE else label
    fitting = [name for name, kind in KINDS.items() if kind.label is label]
    return hint if hint in fitting else fitting[0]


def variant_counts(seconds: Mapping[str, float], *, most: int) -> dict[str, float]:
    """How many variants a clip of each kind gets on average, given the seconds of each kind.

    Under one, that is a random sample, which bounds the pool's memory at about 4 GB.
    """
    return {
        kind: min(KINDS[kind].hours * 3600 / total, most, MOST_VARIANTS)
        for kind, total in seconds.items()
    }


def build_pool(
    clips: Iterable[Clip], variants: Mapping[str, float], made_sounds: int, rng: Generator
) -> ClipPool:
    """`made_sounds` clips each of static, hum, tones and applause are added."""
    clip_sets = defaultdict(list)
    for clip in clips:
        for variant in range(int(variants.get(clip.kind, 1) + rng.random())):
            speed = KINDS[clip.kind].speed ** rng.uniform(-1, 1) if variant else 1
            entry = mel_of(_varied(clip, speed, rng) if variant else clip.samples), clip.group
            clip_sets[clip.kind].append(entry)
            if clip.sex and max(speed, 1 / speed) <= SAME_VOICE_SPEED:
                clip_sets[clip.sex].append(entry)
    for kind, make in _MADE_SOUNDS.items():
        for _ in range(made_sounds):
            clip_sets[kind].append((mel_of(make(_MADE_SOUND_S * SAMPLE_RATE, rng)), kind))
    return {kind: ClipSet(mels) for kind, mels in clip_sets.items()}


def mel_of(samples: Floats) -> Floats:
    """Levelled, and whole ticks long."""
    ticks = max(len(samples) // (LONG_HOP * FRAMES_PER_TICK), 1)
    mel = frames_of(samples / (samples.std() + np.float32(1e-9))).mel
    return mel[: ticks * FRAMES_PER_TICK] + np.float32(1e-12)


def at_speed(samples: Floats, speed: float) -> Floats:
    """Pitch moves with it, as on tape."""
    import librosa  # of the `train` extra, whose absence is reported after this module is loaded

    return librosa.resample(samples, orig_sr=round(100 * speed), target_sr=100, res_type="soxr_mq")


def _varied(clip: Clip, speed: float, rng: Generator) -> Floats:
    kind, samples = KINDS[clip.kind], at_speed(clip.samples, speed)
    if clip.kind == "speech" and rng.random() < 0.5:
        samples = _with_pauses(samples, rng)
    if rng.random() < 0.6:
        samples = sounds.in_room(samples, rng.uniform(0.15, kind.reverberation_s), rng)
    if rng.random() < 0.15:
        samples = np.tanh(samples / (samples.std() * rng.uniform(0.8, 3) + np.float32(1e-9)))
    return samples


def _with_pauses(samples: Floats, rng: Generator) -> Floats:
    """Pauses of under a second, filled with the clip's own background, at its quietest moments."""
    if len(samples) < 2 * SAMPLE_RATE:
        return samples
    ticks = samples[: len(samples) // 1600 * 1600].reshape(-1, 1600)
    power = ticks.var(axis=1)
    stretch = int(rng.uniform(1.5, 5) * LONG_FRAMES_PER_S / FRAMES_PER_TICK)
    parts, done = [], 0
    for start in range(5, len(ticks) - 5, stretch):
        at = start + int(power[start : start + stretch // 2].argmin())
        if power[at] < power.mean() / 30:
            pause = int(rng.uniform(0.2, 0.9) * SAMPLE_RATE)
            nearby = ticks[max(at - 20, 0) : at + 20].ravel()
            parts += [ticks[done:at].ravel(), sounds.background_of(nearby, pause, rng)]
            done = at
    return np.concatenate([*parts, ticks[done:].ravel()])
