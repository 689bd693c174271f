"""Made-up stretches of broadcast, mixed from a pool, with the truth of every tick.

A mixture is one to three sections, cut together. A section is one to three spans, each with one
label, through which the same voice, music and background run on while their faders move.
"""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from airsift.features.frames import Floats
from airsift.grid import LONG_FRAMES_PER_S
from airsift.labels import Label
from airsift.models.net.augment import effects
from airsift.models.net.augment.effects import levelled, mixed, power_of
from airsift.models.net.augment.pool import ClipPool
from airsift.models.net.model import FRAMES_PER_TICK

Choice = TypeVar("Choice")
Labels = NDArray[np.int8]

LABEL_SHARES = {Label.SPEECH: 31, Label.MUSIC: 38, Label.BOTH: 23, Label.NOISE: 8}
MUSIC_SHARES = {"instrumental": 28, "song": 38, "a-cappella": 8, "made-singing": 26}
BED_SHARES = {"instrumental": 88, "song": 12}
NOISE_SHARES = {"noise": 38, "static": 12, "hum": 10, "tone": 13, "applause": 14, "crowd": 5}
BACKGROUND_SHARES = {"static": 50, "noise": 28, "hum": 12, "applause": 3, "crowd": 4, "tone": 2}
BED_DB = (-29, -14, 2)
"""The least, likeliest and greatest level of music under speech, relative to the speech."""
SHORTEST_SPAN = 14
"""In ticks. Any shorter gap in speech is a pause, and belongs to it."""


class Mixer:
    """Draws mixtures from `pool`, with only the labels that its clips allow."""

    def __init__(self, pool: ClipPool, rng: Generator) -> None:
        self.pool, self.rng = pool, rng
        speech, music = "speech" in pool, any(kind in pool for kind in MUSIC_SHARES)
        bed = any(kind in pool for kind in BED_SHARES)
        can_mix = {Label.SPEECH: speech, Label.MUSIC: music, Label.BOTH: speech and bed}
        self.labels = {k: share for k, share in LABEL_SHARES.items() if can_mix.get(k, True)}

    def mixture(self, ticks: int) -> tuple[Floats, Labels]:
        """(frames, bands) mel power and (ticks,) labels."""
        sections = [self._section(length) for length in self._cut(ticks, {1: 50, 2: 42, 3: 8})]
        mel = np.concatenate([mel for mel, _ in sections])
        if self._with_probability(0.25):
            effects.compressed(mel, self.rng)
        if self._with_probability(0.22):
            effects.band_limited(mel, self.rng)
        # The front end mirrors a recording's end up to a whole second.
        if self._with_probability(0.3):
            mirrored = self.rng.integers(1, min(LONG_FRAMES_PER_S, len(mel) // 2))
            mel[-mirrored:] = mel[-2 * mirrored : -mirrored][::-1]
        return mel, np.concatenate([labels for _, labels in sections])

    def _section(self, ticks: int) -> tuple[Floats, Labels]:
        if "both" in self.pool and self._with_probability(0.15):
            mel, labels = self._source("both", ticks), np.full(ticks, Label.BOTH, np.int8)
        else:
            lengths = self._cut(ticks, {1: 70, 2: 20, 3: 10})
            spans = np.array([self._pick(self.labels) for _ in lengths], np.int8)
            mel, labels = self._mix(spans, lengths), np.repeat(spans, lengths)
        if self._with_probability(0.3):
            effects.compressed(mel, self.rng)
        levelled(mel)
        mel *= power_of(self.rng.normal(0, 4))
        if not labels.any() and self._with_probability(0.15):
            mel *= power_of(self.rng.uniform(-90, -20))
        return mel, labels

    def _mix(self, spans: Labels, lengths: list[int]) -> Floats:
        rng, ticks = self.rng, sum(lengths)

        def fader(powers: NDArray[np.floating], fade_frames: int = 1) -> Floats:
            steps = np.repeat(powers, np.multiply(lengths, FRAMES_PER_TICK)) ** 0.5
            return (uniform_filter1d(steps, fade_frames) ** 2).astype(np.float32)[:, None]

        talk, music, bed = spans & Label.SPEECH > 0, spans & Label.MUSIC > 0, spans == Label.BOTH
        bed_db = rng.triangular(*BED_DB) if bed.any() else 0
        layers = []
        if talk.any():
            layers.append(self._talk(ticks) * fader(talk * 1.0, 3))
        if music.any():
            alone = power_of(rng.choice([bed_db, rng.uniform(bed_db, 3), rng.uniform(-4, 3)]))
            powers = np.where(bed, power_of(bed_db), alone) * music
            source = self._bed(ticks) if bed.any() else self._music(ticks)
            layers.append(source * fader(powers, int(rng.integers(1, 25))))
        if not spans.all() and (not layers or self._with_probability(0.6)):
            layers.append(self._noise(NOISE_SHARES, ticks) * fader((spans == 0) * 1.0, 8))
        for probability, loudest_db in ((0.6, -8 if music.any() else -3), (0.25, -18)):
            if self._with_probability(probability):
                level_db = min(rng.uniform(-42, loudest_db), bed_db - 8 * bed.any())
                layers.append(self._noise(BACKGROUND_SHARES, ticks) * power_of(level_db))
        for layer in layers[1:]:
            mixed(layers[0], layer, rng)
        return layers[0]

    def _talk(self, ticks: int) -> Floats:
        mel = self._source("speech", ticks, tempo=(0.88, 1.4))
        if self._with_probability(0.3):
            mel = effects.drawled(mel, self.rng)
        for _ in range(self._pick({0: 89, 1: 7, 3: 4})):  # others talk too
            other = self._source("speech", ticks) * power_of(self.rng.uniform(-22, -3))
            mixed(mel, other, self.rng)
        return self._on_microphone(mel)

    def _on_microphone(self, mel: Floats) -> Floats:
        if self._with_probability(0.3):
            levelled(effects.compressed(mel, self.rng))
        if self._with_probability(0.08):  # a caller
            levelled(effects.band_limited(mel, self.rng))
        return mel

    def _music(self, ticks: int) -> Floats:
        kind = self._pick_kind(MUSIC_SHARES)
        if kind in BED_SHARES:
            return self._source(kind, ticks)
        tempo = (0.85, 1.7) if kind == "a-cappella" else (0.8, 1.15)
        mel = self._on_microphone(self._source(kind, ticks, tempo))
        if "instrumental" in self.pool and self._with_probability(0.33):
            band = self._source("instrumental", ticks) * power_of(self.rng.uniform(-16, 3))
            levelled(mixed(mel, band, self.rng))
        return mel

    def _bed(self, ticks: int) -> Floats:
        mel = self._source(self._pick_kind(BED_SHARES), ticks)
        # Evened out, so that the bed is there to be heard all through.
        swell = uniform_filter1d(effects.loudness(mel), 80)
        mel /= np.sqrt(np.maximum(swell, 0.02))[:, None]
        return levelled(mel)

    def _noise(self, shares: Mapping[str, int], ticks: int) -> Floats:
        if "speech" not in self.pool or not self._with_probability(0.07):
            return self._source(self._pick_kind(shares), ticks)
        babble = self._source("speech", ticks)
        for _ in range(self.rng.integers(7, 12)):
            mixed(babble, self._source("speech", ticks), self.rng)
        return levelled(babble)

    def _source(self, kind: str, ticks: int, tempo: tuple[float, float] = (0.8, 1.3)) -> Floats:
        frames = ticks * FRAMES_PER_TICK
        if self._with_probability(0.4):
            places = (np.arange(frames) * self.rng.uniform(*tempo)).astype(int)
            mel = self.pool[kind].excerpt(places[-1] + 1, self.rng)[places]
        else:
            mel = self.pool[kind].excerpt(frames, self.rng)
        return levelled(effects.equalised(mel, self.rng.uniform(0, 5), self.rng))

    def _cut(self, ticks: int, count_shares: Mapping[int, int]) -> list[int]:
        """Random lengths that add up to `ticks`."""
        count = max(min(self._pick(count_shares), ticks // (SHORTEST_SPAN + 6)), 1)
        spare = ticks - count * SHORTEST_SPAN
        edges = [0, *sorted(int(self.rng.random() * spare) for _ in range(count - 1)), spare]
        return [SHORTEST_SPAN + edges[i + 1] - edges[i] for i in range(count)]

    def _pick_kind(self, shares: Mapping[str, int]) -> str:
        return self._pick({kind: share for kind, share in shares.items() if kind in self.pool})

    def _pick(self, shares: Mapping[Choice, int]) -> Choice:
        bounds = np.cumsum(list(shares.values()))
        return list(shares)[bounds.searchsorted(self.rng.random() * bounds[-1])]

    def _with_probability(self, probability: float) -> bool:
        return self.rng.random() < probability
