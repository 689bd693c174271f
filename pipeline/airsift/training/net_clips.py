"""Annotated recordings as the clips that a net learns from."""

import logging
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np

from airsift.engine.cluster import Cluster
from airsift.engine.executor import Executor
from airsift.engine.plan import Plan
from airsift.engine.progress import ProgressView
from airsift.errors import RecordingError
from airsift.features.frames import Floats
from airsift.grid import SAMPLE_RATE
from airsift.inputs.annotations.annotated import Annotated
from airsift.labels import Label
from airsift.models.net.augment.pool import Clip, kind_of
from airsift.spans import Spans
from airsift.training.spool import Spooled, SpoolJob

log = logging.getLogger("airsift")

LONGEST_CLIP_S = 60
SHORTEST_CLIP_S = 0.5
_BYTES_AT_ONCE = 32 << 20
"""Of recordings whose samples lie in the temporary folder at one time."""


@dataclass
class ClipReader:
    """Passes over recordings that cannot be read, and notes why in `failed`."""

    failed: dict[str, str]
    workers: int | None = None

    def seconds_by_kind(self, annotated: Sequence[Annotated]) -> dict[str, float]:
        open_ended = [one for one in annotated if not np.isfinite(one.spans.ends).all()]
        with Cluster(self.workers).open() as executor:
            found = self._spool(executor, open_ended, None)
        seconds: dict[str, float] = {}
        for one in (one for one in annotated if one.recording not in self.failed):
            spans = one.spans
            if stated := found.get(one.recording):
                spans = spans.until(stated.duration_s or spans.starts[-1] + LONGEST_CLIP_S)
            for begin, end, label in _teachable(spans):
                kind = kind_of(label, one.kind)
                seconds[kind] = seconds.get(kind, 0) + end - begin
        return seconds

    def clips(self, annotated: Sequence[Annotated]) -> Iterator[Clip]:
        """In order, so that one seed gives one model."""
        rounds = np.cumsum([one.source.size or 0 for one in annotated]) // _BYTES_AT_ONCE
        done = 0
        with Cluster(self.workers).open() as executor:
            for _, pairs in groupby(zip(rounds, annotated, strict=True), itemgetter(0)):
                some = [one for _, one in pairs]
                with tempfile.TemporaryDirectory(prefix="airsift-") as folder:
                    found = self._spool(executor, some, folder)
                    for one in (one for one in some if one.recording in found):
                        for samples, label in cut(found[one.recording].blocks(), one.spans):
                            yield Clip(samples, kind_of(label, one.kind), one.group)
                done += len(some)
                log.info("Read %d of %d recordings", done, len(annotated))

    def _spool(
        self, executor: Executor, annotated: Sequence[Annotated], folder: str | None
    ) -> dict[str, Spooled]:
        plan, found = Plan(SpoolJob(executor.context, folder), executor), {}
        sources = [one.source for one in annotated if one.recording not in self.failed]
        for batch, _ in filter(None, plan.run(sources, ProgressView(visible=False))):
            for name, outcome in batch.value.items():
                if isinstance(outcome, RecordingError):
                    log.warning("Left out %s: %s.", name, outcome)
                    self.failed[name] = str(outcome)
                else:
                    found[name] = outcome
        return found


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
