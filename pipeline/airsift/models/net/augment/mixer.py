"""Made-up stretches of broadcast, mixed from a pool, with the truth of every tick.

A mixture is one to three sections, cut together. A section is one to three spans, each with one
label, through which the same voice, music and background run on while their faders move.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from airsift.features.frames import Floats
from airsift.grid import LONG_FRAMES_PER_S
from airsift.labels import Label
from airsift.models.net.augment import effects
from airsift.models.net.augment.effects import levelled, mixed, plain_power, power_of
from airsift.models.net.augment.pool import ClipPool
from airsift.models.net.layers import FRAMES_PER_TICK
from airsift.models.net.outputs.base import Labels, Truth

Source = tuple[str, Floats]
"""A kind, and mel power."""

LABEL_SHARES = {Label.SPEECH: 30, Label.MUSIC: 34, Label.BOTH: 23, Label.NOISE: 13}
TALK_SHARES = {"speech": 50, "female": 25, "male": 25}
MUSIC_SHARES = {"instrumental": 31, "song": 26, "a-cappella": 22, "made-singing": 15, "rap": 6}
BED_SHARES = {"instrumental": 90, "song": 10}
NOISE_SHARES = {"noise": 40, "vocal": 22, "laughter": 8, "applause": 9, "crowd": 4}
NOISE_SHARES |= {"static": 7, "hum": 5, "tone": 5}
BACKGROUND_SHARES = {"static": 45, "noise": 30, "hum": 11, "tone": 2}
BACKGROUND_SHARES |= {"applause": 4, "crowd": 3, "laughter": 4, "vocal": 1}
BED_DB = (-32, -13, 13)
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

    def mixture(self, ticks: int) -> tuple[Floats, Truth]:
        """(frames, bands) mel power, and what is in it."""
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
        truths = [truth for _, truth in sections]
        kinds = sorted({kind for truth in truths for kind in truth.powers})
        powers = {kind: np.concatenate([truth.power(kind) for truth in truths]) for kind in kinds}
        return mel, Truth(np.concatenate([truth.labels for truth in truths]), powers)

    def _section(self, ticks: int) -> tuple[Floats, Truth]:
        if "both" in self.pool and self._with_probability(0.15):
            mel = self._source("both", ticks)
            truth = Truth(np.full(ticks, Label.BOTH, np.int8), {"both": np.ones(ticks, np.float32)})
        else:
            lengths = self._cut(ticks, {1: 70, 2: 20, 3: 10})
            spans = np.array([self._pick(self.labels) for _ in lengths], np.int8)
            mel, truth = self._mix(spans, lengths)
        if self._with_probability(0.3):
            effects.compressed(mel, self.rng)
        levelled(mel)
        mel *= power_of(self.rng.normal(0, 4))
        if not truth.labels.any() and self._with_probability(0.15):
            mel *= power_of(self.rng.uniform(-90, -20))
        return mel, truth

    def _mix(self, spans: Labels, lengths: list[int]) -> tuple[Floats, Truth]:
        rng, ticks, frames = self.rng, sum(lengths), np.multiply(lengths, FRAMES_PER_TICK)
        layers: list[Floats] = []
        powers: dict[str, Floats] = defaultdict(lambda: np.zeros(ticks, np.float32))

        def add(source: Source, gains: NDArray[np.floating], fade_frames: int = 1) -> None:
            kind, mel = source
            by_span = np.add.reduceat(plain_power(mel), np.cumsum(frames) - frames) / frames
            powers[kind] += np.repeat(by_span * gains, lengths)
            fader = uniform_filter1d(np.repeat(gains**0.5, frames), fade_frames) ** 2
            layers.append(mel * fader.astype(np.float32)[:, None])

        talk, music, bed = spans & Label.SPEECH > 0, spans & Label.MUSIC > 0, spans == Label.BOTH
        bed_db = rng.triangular(*BED_DB) if bed.any() else 0
        if talk.any():
            add(self._talk(ticks), talk * 1.0, 3)
        if music.any():
            alone_db = rng.choice([bed_db, rng.uniform(min(bed_db, 3), 3), rng.uniform(-4, 3)])
            gains = np.where(bed, power_of(bed_db), power_of(float(alone_db))) * music
            source = self._bed(ticks) if bed.any() else self._music(ticks)
            add(source, gains, int(rng.integers(1, 25)))
        if not spans.all() and (not layers or self._with_probability(0.6)):
            add(self._noise(NOISE_SHARES, ticks), (spans == 0) * 1.0, 8)
        for probability, loudest_db in ((0.6, -8 if music.any() else -3), (0.25, -18)):
            if self._with_probability(probability):
                level_db = min(rng.uniform(-42, loudest_db), bed_db - 8 * bool(bed.any()))
                add(self._noise(BACKGROUND_SHARES, ticks), np.full(len(spans), power_of(level_db)))
        for layer in layers[1:]:
            mixed(layers[0], layer, rng)
        return layers[0], Truth(np.repeat(spans, lengths), dict(powers))

    def _talk(self, ticks: int) -> Source:
        kind = self._pick_kind(TALK_SHARES)
        mel = self._source(kind, ticks, tempo=(0.75, 1.4))
        if self._with_probability(0.3):
            mel = effects.drawled(mel, self.rng)
        for _ in range(self._pick({0: 89, 1: 7, 3: 4})):  # others talk too
            other = self._source("speech", ticks) * power_of(self.rng.uniform(-22, -3))
            mixed(mel, other, self.rng)
        return kind, self._on_microphone(mel)

    def _on_microphone(self, mel: Floats) -> Floats:
        if self._with_probability(0.3):
            levelled(effects.compressed(mel, self.rng))
        if self._with_probability(0.08):  # a caller
            levelled(effects.band_limited(mel, self.rng))
        return mel

    def _music(self, ticks: int) -> Source:
        kind = self._pick_kind(MUSIC_SHARES)
        if kind not in ("a-cappella", "made-singing"):
            return kind, self._source(kind, ticks)
        tempo = (0.75, 1.5) if kind == "a-cappella" else (0.8, 1.15)
        mel = self._on_microphone(self._source(kind, ticks, tempo))
        if "instrumental" in self.pool and self._with_probability(0.5):
            band = self._source("instrumental", ticks) * power_of(self.rng.uniform(-12, 5))
            levelled(mixed(mel, band, self.rng))
        return kind, mel

    def _bed(self, ticks: int) -> Source:
        kind = self._pick_kind(BED_SHARES)
        mel = self._source(kind, ticks)
        # Evened out, so that the bed is there to be heard all through.
        swell = uniform_filter1d(effects.loudness(mel), 80)
        mel /= np.sqrt(np.maximum(swell, 0.02))[:, None]
        return kind, levelled(mel)

    def _noise(self, shares: Mapping[str, int], ticks: int) -> Source:
        if "speech" not in self.pool or not self._with_probability(0.05):
            kind = self._pick_kind(shares)
            return kind, self._source(kind, ticks)
        babble = self._source("speech", ticks)
        for _ in range(self.rng.integers(7, 12)):
            mixed(babble, self._source("speech", ticks), self.rng)
        return "babble", levelled(babble)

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

    def _pick[Choice](self, shares: Mapping[Choice, int]) -> Choice:
        bounds = np.cumsum(list(shares.values()))
        return list(shares)[bounds.searchsorted(self.rng.random() * bounds[-1])]

    def _with_probability(self, probability: float) -> bool:
        return self.rng.random() < probability
