"""Annotated recordings as the clips that a net learns from."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from airsift.audio.shards import Shard, ShardReader
from airsift.engine.in_process import open_source
from airsift.errors import RecordingError
from airsift.features.frames import Floats
from airsift.grid import SAMPLE_RATE
from airsift.inputs.annotations.annotated import Annotated
from airsift.labels import Label
from airsift.models.net.augment.pool import Clip, kind_of
from airsift.spans import Spans

log = logging.getLogger("airsift")

LONGEST_CLIP_S = 60
SHORTEST_CLIP_S = 0.5


class ClipReader:
    """Passes over recordings that cannot be read, and notes why in `failed`."""

    def __init__(self, failed: dict[str, str]) -> None:
        self.failed = failed

    def seconds_by_kind(self, annotated: Sequence[Annotated]) -> dict[str, float]:
        seconds: dict[str, float] = {}
        for one in annotated:
            with self._skipping_on_failure(one):
                for begin, end, label in _teachable(_with_known_end(one)):
                    kind = kind_of(label, one.kind)
                    seconds[kind] = seconds.get(kind, 0) + end - begin
        return seconds

    def clips(self, annotated: Sequence[Annotated]) -> Iterator[Clip]:
        for one in annotated:
            with self._skipping_on_failure(one), open_source(one.source) as media:  # noqa: SIM117
                with media.open(None) as track:
                    for samples, label in cut(ShardReader(track, Shard()).samples(), one.spans):
                        yield Clip(samples, kind_of(label, one.kind), one.group)

    @contextmanager
    def _skipping_on_failure(self, one: Annotated) -> Iterator[None]:
        try:
            yield
        except RecordingError as error:
            if one.recording not in self.failed:
                log.warning("Left out %s: %s.", one.recording, error)
            self.failed[one.recording] = str(error)


def _with_known_end(one: Annotated) -> Spans:
    if np.isfinite(one.spans.ends).all():
        return one.spans
    with open_source(one.source) as media, media.open(None) as track:
        return one.spans.until(track.length.expected_s or one.spans.starts[-1] + LONGEST_CLIP_S)


def _teachable(spans: Spans) -> Iterator[tuple[float, float, Label]]:
    for begin, end, label in zip(*(column.tolist() for column in spans), strict=True):
        if label <= Label.SILENCE and end - begin >= SHORTEST_CLIP_S:
            yield begin, end, Label(label)


def cut(blocks: Iterator[Floats], spans: Spans) -> Iterator[tuple[Floats, Label]]:
    """The spans' samples, a minute at most at a time, in one pass over the recording."""
    held, held_from = np.empty(0, np.float32), 0
    for begin, end, label in _teachable(spans):
        first = round(begin * SAMPLE_RATE)
        while first < end * SAMPLE_RATE - 1:
            last = round(min(end * SAMPLE_RATE, first + LONGEST_CLIP_S * SAMPLE_RATE))
            while held_from + len(held) < last and (block := next(blocks, None)) is not None:
                unwanted = min(first - held_from, len(held))
                held, held_from = np.concatenate([held[unwanted:], block]), held_from + unwanted
            samples = held[first - held_from : last - held_from]
            if len(samples) < SHORTEST_CLIP_S * SAMPLE_RATE:
                break
            if samples.any():  # lost packets and digital silence teach nothing
                yield samples, label
            first = last
