"""Blocks at any rate to one unbroken 16 kHz stream, with zeros where audio is missing."""

import math
from collections.abc import Iterable, Iterator

import av
import numpy as np
from numpy.typing import NDArray

from airsift.audio.decode import Block, channels_of, mono_frame
from airsift.audio.track import LEAST_HOLE_S
from airsift.grid import BLOCK_S, SAMPLE_RATE

Samples = NDArray[np.float32]

_FILTER = {"filter_size": "16"}
_MOST_SPARE_FILTERS = 8
_spare_filters: dict[int, tuple[av.AudioResampler, int]] = {}
"""By rate: a filter that holds only silence, and how many samples of it are still to come out.

Making one takes as long as resampling ten seconds.
"""


def add_hole(holes: list[tuple[float, float]], start_s: float, end_s: float) -> None:
    """Holes come in order. One that touches the last extends it."""
    continues = holes and start_s - holes[-1][1] < 1e-6
    holes.append((holes.pop()[0] if continues else start_s, end_s))


class Resampler:
    """Starts at second `first_s` of the recording, and drops whatever lies before.

    It is a plain FIR filter that always starts on a whole second, after silence. So two resamplers
    give the same bits wherever they overlap, but for the later one's first few milliseconds.
    """

    def __init__(self, first_s: int = 0, *, least_hole_s: float = LEAST_HOLE_S) -> None:
        self._least_hole_s = least_hole_s
        self.holes: list[tuple[float, float]] = []
        self._rate, self._fed = 1, first_s
        self._given = first_s * SAMPLE_RATE
        self._made = self._given
        self._filter: av.AudioResampler | None = None

    @property
    def end_s(self) -> float:
        return self._fed / self._rate

    def resample(self, blocks: Iterable[Block]) -> Iterator[Samples]:
        for start_s, rate, samples, frame in blocks:
            if start_s + len(samples) / rate <= self.end_s:
                continue
            if start_s - self.end_s >= self._least_hole_s:
                add_hole(self.holes, self.end_s, start_s)
            if rate != self._rate:
                yield from self._drain()
                self._restart(rate)
            start = round(start_s * rate)
            while self._fed < start:
                yield from self._feed(self._frame_of(0, min(start - self._fed, BLOCK_S * rate)))
            samples = samples[self._fed - start :]
            if np.isnan(samples @ samples):
                self._zero_nan(samples)
            if len(samples) == frame.samples:
                yield from self._feed(frame)
            elif len(samples):
                yield from self._feed(self._frame_of(samples, len(samples)))
        yield from self._drain()

    def _zero_nan(self, samples: Samples) -> None:
        unusable = np.isnan(samples)
        edges = np.flatnonzero(np.diff(unusable, prepend=False, append=False)).reshape(-1, 2)
        long_edges = edges[edges[:, 1] - edges[:, 0] >= LEAST_HOLE_S * self._rate]
        for start_s, end_s in ((self._fed + long_edges) / self._rate).tolist():
            add_hole(self.holes, start_s, end_s)
        samples[unusable] = 0

    def _frame_of(self, values: Samples | int, size: int) -> av.AudioFrame:
        samples, frame = mono_frame(size, self._rate)
        samples[:] = values
        return frame

    def _restart(self, rate: int) -> None:
        second = self._fed // self._rate
        self._rate, self._fed, self._made = rate, second * rate, second * SAMPLE_RATE
        if spare := _spare_filters.pop(rate, None):
            self._filter, held = spare
            self._made -= held
            return
        self._filter = av.AudioResampler("fltp", "mono", SAMPLE_RATE, options=_FILTER, threads=1)
        silence = self._silence()
        self._made -= silence.samples * SAMPLE_RATE // rate
        self._made += sum(frame.samples for frame in self._filter.resample(silence))

    def _silence(self) -> av.AudioFrame:
        """Enough to fill the filter, and to leave it in the phase that it has on a whole second."""
        least, period = self._rate // 20, self._rate // math.gcd(self._rate, SAMPLE_RATE)
        return self._frame_of(0, least + -(self._fed + least) % period)

    def _feed(self, frame: av.AudioFrame) -> Iterator[Samples]:
        self._fed += frame.samples
        return self._filtered(frame)

    def _drain(self) -> Iterator[Samples]:
        """Zeros push the last samples out of the filter."""
        if self._filter:
            yield from self._filtered(silence := self._silence())
            held = (self._fed + silence.samples) * SAMPLE_RATE // self._rate - self._made
            if len(_spare_filters) >= _MOST_SPARE_FILTERS:
                _spare_filters.clear()
            _spare_filters[self._rate], self._filter = (self._filter, held), None

    def _filtered(self, frame: av.AudioFrame) -> Iterator[Samples]:
        assert self._filter
        due = math.ceil(self._fed * SAMPLE_RATE / self._rate)
        for resampled in self._filter.resample(frame):
            made = channels_of(resampled)[0]
            fresh = made[max(self._given - self._made, 0) : max(due - self._made, 0)]
            self._made += len(made)
            self._given += len(fresh)
            yield fresh
