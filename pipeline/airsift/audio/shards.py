"""Reading one span of a recording, and finding where the next can start."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from airsift.audio.account import LEAST_LOSS_S
from airsift.audio.decode import decoded_blocks
from airsift.audio.resampler import Resampler, Samples
from airsift.audio.timeline import PRE_ROLL_S, Checkpoint, Ending, PlacedRun, Timeline
from airsift.audio.track import Track
from airsift.grid import CHUNK_S, HALO_S, SAMPLE_RATE

_SETTLING_S = 1
"""Resampled ahead of the halo, and thrown away."""
_LONGEST_OVERHANG_S = 2
"""A last packet may decode to more than it says."""


@dataclass(frozen=True)
class Shard:
    """Seconds `start_s` to `stop_s` of a recording, or to its end. Both are whole chunks."""

    start_s: int = 0
    stop_s: int | None = None
    checkpoint: Checkpoint | None = None

    @property
    def first_s(self) -> int:
        """Where its halo starts."""
        return max(self.start_s - HALO_S, 0)

    def following(self, checkpoint: Checkpoint | None) -> Shard:
        assert self.stop_s is not None
        return Shard(self.stop_s, 2 * self.stop_s - self.start_s, checkpoint)


def whole_chunks(seconds: float) -> int:
    return math.ceil(seconds / CHUNK_S) * CHUNK_S


class ShardReader:
    """`heartbeat` is called as the work moves on, with the time reached in the recording."""

    def __init__(
        self, track: Track, shard: Shard, heartbeat: Callable[[float], None] = lambda _: None
    ) -> None:
        self._track, self._shard, self._heartbeat = track, shard, heartbeat
        self._stop_s = math.inf if shard.stop_s is None else shard.stop_s
        mark_s = -1 if shard.stop_s is None else shard.stop_s - PRE_ROLL_S
        self._timeline = Timeline(track, shard.checkpoint, mark_s=mark_s)
        self._first_s = max(shard.first_s - _SETTLING_S, 0)
        self._resampler = Resampler(self._first_s, least_hole_s=track.least_hole_s)
        self._reached_s = self._packet_s = 0.0

    def samples(self) -> Iterator[Samples]:
        """16 kHz mono from `first_s` on. Stop taking them when the shard has what it needs."""
        unwanted = (self._shard.first_s - self._first_s) * SAMPLE_RATE
        for samples in self._resampler.resample(decoded_blocks(self._track, self._runs())):
            self._heartbeat(self._resampler.end_s)  # hours of lost time may lie between two runs
            yield samples[unwanted:]
            unwanted = max(unwanted - len(samples), 0)

    def index(self) -> None:
        """Passes over the shard without decoding it, to learn `next_shard`."""
        for run in self._runs():
            self._heartbeat(run.start_s)
            if run.end_s > self._stop_s:
                break

    def _runs(self) -> Iterator[PlacedRun]:
        for run in self._timeline:
            self._reached_s = run.end_s
            self._packet_s = (run.end_s - run.start_s) / len(run.packets)
            yield run

    @property
    def next_shard(self) -> Shard | None:
        if self._reached_s + _LONGEST_OVERHANG_S <= self._stop_s:
            return None
        return self._shard.following(self._timeline.checkpoint)

    @property
    def end_s(self) -> float:
        """Where the audio read so far ends, within the shard."""
        return min(self._resampler.end_s, self._stop_s)

    @property
    def holes(self) -> list[tuple[float, float]]:
        first, last = self._shard.start_s, self._stop_s
        return [
            (max(a, first), min(b, last))
            for a, b in self._resampler.holes
            if b > first and a < last
        ]

    @property
    def ending(self) -> Ending | None:
        """Set once the file has been read to its end. Packets that did not decode count too."""
        ending = self._timeline.ending
        undecoded_s = self._reached_s - self._resampler.end_s
        # Unless the length is stated, the last packet may hold less than the others.
        slack_s = 0 if self._track.length.promised_s else self._packet_s
        if ending and undecoded_s > max(LEAST_LOSS_S, slack_s):
            return replace(ending, shortfall_s=ending.shortfall_s + undecoded_s)
        return ending
