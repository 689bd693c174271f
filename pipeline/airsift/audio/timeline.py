"""Gives each run its place in time, from packets alone.

Nothing here depends on decoding, so a shard that starts at a `Checkpoint` places every run exactly
where a pass over the whole file does, whatever damage lies before or across its edge.
"""

import contextlib
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import av

from airsift.audio import headers, limits
from airsift.audio.container import BROADCAST_STREAMS
from airsift.audio.elementary import frame_seconds, lost_bytes
from airsift.audio.runs import JITTER_S, Run, counted_runs, stamped_runs
from airsift.audio.track import Track
from airsift.grid import HALO_S

RUN_S = 5.0
PRE_ROLL_S = HALO_S + 2 * RUN_S + 2
"""From a checkpoint to its shard: no run that reaches the halo holds a decoder's first frames."""

_RUN_SAMPLES = 1 << 21
"""Over all channels. It shortens the runs of a 64-channel or 192 kHz file."""

_LONGEST_STRAY_S = 2.0
_LEAST_JUNK_AT_START_S = 1.0
_LEAST_SHORTFALL_S = 1.0
_LEAST_UNREAD_TAIL_S = 5.0


class PacketId(NamedTuple):
    """Tells a packet from all others in its file."""

    position: int | None
    pts: int | None
    size: int


@dataclass(frozen=True)
class Clock:
    """The state between two runs."""

    end_s: float = 0.0
    offset_s: float = 0.0
    """Added to a timestamp, gives the time that a player shows."""
    lead_s: float = 0.0
    """How long after the pictures the track starts. Nothing was lost there."""
    audio_s: float = 0.0
    audio_bytes: int = 0
    jumps: int = 0
    """Restarts and absurd leaps of the timestamps that were closed up."""


@dataclass(frozen=True)
class Checkpoint:
    """How to pick up reading at one run."""

    first_packet: int
    mark: PacketId
    approach: PacketId
    """An earlier packet to seek to, from which a parser resynchronises in time."""
    clock: Clock
    """With `end_s` at the run's start."""


class PlacedRun(NamedTuple):
    packets: list[av.Packet]
    start_s: float
    end_s: float
    after_break: bool
    is_last: bool


@dataclass(frozen=True)
class Ending:
    lead_s: float
    clock_jumps: int
    shortfall_s: float
    """About how much audio should have followed the last that could be read."""


class Timeline:
    """Iterates over a track's runs, from its start or from a checkpoint.

    On the way, `checkpoint` becomes the last one at or before `mark_s`. `ending` is set at the end.
    """

    def __init__(self, track: Track, start: Checkpoint | None, *, mark_s: float) -> None:
        self._track, self._start, self._mark_s = track, start, mark_s
        self._seconds_of = frame_seconds(track.facts.container, track.facts.codec)
        self.checkpoint = start
        self.ending: Ending | None = None

    def __iter__(self) -> Iterator[PlacedRun]:
        clock = self._start.clock if self._start else None
        approach, read_to = None, None
        for run, following in itertools.pairwise(itertools.chain(self._runs(), [None])):
            assert run is not None
            before = clock or self._first_clock(run)
            if run.stamp_s is None:
                clock, is_stray = self._after_junk(before, run, read_to), False
            else:
                clock, is_stray = _by_stamp(before, run, following)
            mark = self._mark(run.packets[0])
            if (
                approach
                and mark.position is not None
                and not is_stray
                and clock.end_s <= self._mark_s
            ):
                self.checkpoint = Checkpoint(run.first_packet, mark, approach, clock)
            approach = mark if mark.position is not None else approach
            start_s, clock, read_to = clock.end_s, self._past(clock, run), run.bytes.stop
            after_break = abs(start_s - before.end_s) > JITTER_S or clock.jumps > before.jumps
            yield PlacedRun(run.packets, start_s, clock.end_s, after_break, following is None)
        clock = clock or Clock()
        self.ending = Ending(clock.lead_s, clock.jumps, self._shortfall_s(clock, read_to or 0))

    def _after_junk(self, clock: Clock, run: Run, read_to: int | None) -> Clock:
        """Junk among bare frames stands for as much time as audio of its size."""
        if self._seconds_of is None or read_to is None or read_to >= run.bytes.start:
            return clock
        lost_s = self._seconds_in(clock, read_to, run.bytes.start)
        frame_s = run.length_s / len(run.packets)
        return replace(clock, end_s=clock.end_s + round(lost_s / frame_s) * frame_s)

    def _seconds_in(self, clock: Clock, start: int, end: int) -> float:
        return lost_bytes(self._track.file, start, end) * clock.audio_s / max(clock.audio_bytes, 1)

    def _first_clock(self, run: Run) -> Clock:
        stamp_s = run.stamp_s or 0.0
        origin_s = headers.origin_s(self._track.container, self._track.stream, stamp_s)
        clock = Clock(end_s=stamp_s - origin_s, offset_s=-origin_s, lead_s=stamp_s - origin_s)
        if self._seconds_of is None or self._track.facts.container == "wav":
            return clock
        junk_s = self._seconds_in(self._past(Clock(), run), 0, run.bytes.start)
        return (
            replace(clock, end_s=clock.end_s + junk_s) if junk_s > _LEAST_JUNK_AT_START_S else clock
        )

    def _past(self, clock: Clock, run: Run) -> Clock:
        clock = replace(
            clock,
            end_s=clock.end_s + run.length_s,
            audio_s=clock.audio_s + run.length_s,
            audio_bytes=clock.audio_bytes + len(run.bytes),
        )
        limits.check_duration(clock.end_s)
        if run.length_s:
            limits.check_gaps(span_s=clock.end_s, audio_s=clock.audio_s)
        return clock

    def _shortfall_s(self, clock: Clock, read_to: int) -> float:
        track = self._track
        shortfall_s = 0.0 if clock.jumps else track.length.shortfall_s(clock.end_s)
        if shortfall_s > _LEAST_SHORTFALL_S:
            return shortfall_s
        if track.facts.container in BROADCAST_STREAMS or self._seconds_of is not None:
            unread_s = self._seconds_in(clock, read_to, track.file_size)
            return unread_s if unread_s > _LEAST_UNREAD_TAIL_S else 0.0
        return 0.0

    def _mark(self, packet: av.Packet) -> PacketId:
        # After a seek among bare frames, FFmpeg's timestamps are guesses.
        return PacketId(packet.pos, packet.pts if self._seconds_of is None else None, packet.size)

    def _runs(self) -> Iterator[Run]:
        track, start = self._track, self._start
        packets = self._packets_from(start) if start else track.packets()
        first, base = start.first_packet if start else 0, track.time_base
        samples_per_s = max(track.facts.sample_rate * track.facts.channels, 1)
        run_s = min(RUN_S, _RUN_SAMPLES / samples_per_s)
        if self._seconds_of is None:
            return stamped_runs(packets, first_packet=first, time_base=base, run_s=run_s)
        return counted_runs(
            packets, self._seconds_of, first_packet=first, time_base=base, run_s=run_s
        )

    def _packets_from(self, start: Checkpoint) -> Iterator[av.Packet]:
        """Seeks, and believes the seek only if it leads to the very packet. Else counts to it."""
        track, (position, pts, _) = self._track, start.approach
        with contextlib.suppress(av.FFmpegError):
            if pts is None or track.facts.container in BROADCAST_STREAMS:
                track.container.seek(position or 0, unsupported_byte_offset=True)
            else:
                track.container.seek(pts, stream=track.stream)
            packets = track.packets()
            for packet in packets:
                if self._mark(packet) == start.mark:
                    return itertools.chain([packet], packets)
                if (packet.pos or 0) > (start.mark.position or 0):
                    break
        track.rewind()
        return itertools.islice(track.packets(), start.first_packet, None)


def _by_stamp(clock: Clock, run: Run, following: Run | None) -> tuple[Clock, bool]:
    """The clock at the run's start, and whether the run's timestamps are a passing error."""
    assert run.stamp_s is not None
    jump_s = run.stamp_s + clock.offset_s - clock.end_s
    if abs(jump_s) > JITTER_S and run.length_s < _LONGEST_STRAY_S and following:
        next_jump_s = (following.stamp_s or 0) + clock.offset_s - clock.end_s - run.length_s
        if abs(next_jump_s) < min(abs(jump_s) / 2, _LONGEST_STRAY_S):
            return clock, True
    if -JITTER_S <= jump_s <= limits.LONGEST_GAP_S:
        return replace(clock, end_s=run.stamp_s + clock.offset_s), False
    return replace(clock, offset_s=clock.end_s - run.stamp_s, jumps=clock.jumps + 1), False
