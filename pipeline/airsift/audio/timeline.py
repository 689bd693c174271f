"""Gives each run its place in time, from packets alone.

Nothing here depends on decoding, so a shard that starts at a `Checkpoint` places every run exactly
where a pass over the whole file does, whatever damage lies before or across its edge.
"""

import contextlib
import functools
import itertools
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import av

from airsift.audio import joins
from airsift.audio.account import settle
from airsift.audio.clock import Clock
from airsift.audio.link import Link
from airsift.audio.runs import JITTER_S, Run, counted_runs, stamped_runs
from airsift.audio.track import Track
from airsift.grid import HALO_S

RUN_S = 5.0
PRE_ROLL_S = HALO_S + 2 * RUN_S + 2
"""From a checkpoint to its shard: no run that reaches the halo holds a decoder's first frames."""

_RUN_SAMPLES = 1 << 21
"""Over all channels. It shortens the runs of a 64-channel or 192 kHz file."""


class PacketId(NamedTuple):
    """Tells a packet from all others in its link."""

    position: int | None
    pts: int | None
    size: int


@dataclass(frozen=True)
class Checkpoint:
    """How to pick up reading at one run."""

    first_packet: int
    mark: PacketId
    approach: PacketId
    """An earlier packet to seek to, from which a parser resynchronises in time."""
    clock: Clock
    """With `end_s` at the run's start."""
    link: tuple[int, int]
    """Its first byte, and the track's number in it."""
    approach_in_file: int
    frame_s: float

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Checkpoint:
        """From `dataclasses.asdict`."""
        plain = cls(**saved)
        mark, approach = PacketId(*plain.mark), PacketId(*plain.approach)
        clock = Clock(**saved["clock"])
        return replace(plain, mark=mark, approach=approach, clock=clock, link=(*plain.link,))


class PlacedRun(NamedTuple):
    packets: list[av.Packet]
    start_s: float
    end_s: float
    after_break: bool
    is_last: bool
    """Of its link."""
    is_padded: bool
    """What it decodes to after `end_s` is the encoder's padding."""
    beside: Sequence[tuple[float, list[av.Packet]]]


@dataclass(frozen=True)
class Ending:
    lead_s: float
    clock_jumps: int
    doubt_s: float | None
    """From here on, the times may be early by an unknown amount."""
    shortfall_s: float
    """About how much audio should have followed the last that could be read."""
    error: str | None
    """What stopped the demuxer."""


class Timeline:
    """Iterates over a track's runs, from its start or from a checkpoint.

    On the way, `checkpoint` becomes the last one at or before `mark_s`. `ending` is set at the end.
    """

    def __init__(self, track: Track, start: Checkpoint | None, *, mark_s: float) -> None:
        self._track, self._start, self._mark_s = track, start, mark_s
        self.checkpoint = start
        self.ending: Ending | None = None

    def __iter__(self) -> Iterator[PlacedRun]:
        track, start = self._track, self._start
        if start and start.link != (track.link.start, track.link.number):
            track.go_to(track.link.another(*start.link))
        clock = start.clock if start else Clock()
        while True:
            clock, last = yield from self._placed(clock, start)
            account = settle(track.link, clock, last)
            if not account.following:
                break
            clock, start = joins.before_next_link(clock, account), None
            track.go_to(account.following)
        shortfall_s = account.shortfall_s or account.unread_s
        jumps = max(clock.jumps, int(clock.doubt_s is not None))
        self.ending = Ending(clock.lead_s, jumps, clock.doubt_s, shortfall_s, account.error)

    def _placed(
        self, clock: Clock, start: Checkpoint | None
    ) -> Generator[PlacedRun, None, tuple[Clock, Run | None]]:
        """One link's runs."""
        runs = self._runs(start)
        link, approach, last = self._track.link, None, None
        for run, following in itertools.pairwise(itertools.chain(runs, [None])):
            assert run is not None
            before, is_stray = clock, False
            if not last:
                before = clock = clock if start else joins.at_first_run(link, clock, run, following)
            elif run.stamp_s is None:
                clock = joins.after_junk(link, clock, last, run)
            elif not (is_stray := clock.is_stray(run, following)):
                clock = clock.at_stamp(
                    run.stamp_s, functools.partial(joins.shows_new_clock, link, last, run)
                )
            mark = _mark(link, run.packets[0])
            if mark.position is not None:
                if not is_stray and clock.end_s <= self._mark_s and (approach or not start):
                    self.checkpoint = _checkpoint(link, run, mark, approach or mark, clock)
                approach = mark
            beside = link.beside(run.stamp_s or 0, run.length_s)
            start_s, clock, last = clock.end_s, clock.past(run), run
            after_break = abs(start_s - before.end_s) > JITTER_S or clock.jumps > before.jumps
            end_s = None if following else joins.stated_end_s(link, clock, run)
            clock = replace(clock, end_s=end_s) if end_s else clock
            yield PlacedRun(
                run.packets, start_s, clock.end_s, after_break, not following, bool(end_s), beside
            )
        return clock, last

    def _runs(self, start: Checkpoint | None) -> Iterator[Run]:
        packets = self._packets_from(start) if start else self._track.link.packets()
        link, first = self._track.link, start.first_packet if start else 0
        context, base = link.stream.codec_context, link.time_base
        samples_per_s = max(context.sample_rate * (context.channels + len(link.companions)), 1)
        run_s = min(RUN_S, _RUN_SAMPLES / samples_per_s)
        if link.seconds_of is None:
            return stamped_runs(packets, first_packet=first, time_base=base, run_s=run_s)
        frame_s = start.frame_s if start else context.frame_size / (context.sample_rate or 1)
        return counted_runs(
            packets,
            link.seconds_of,
            first_packet=first,
            time_base=base,
            run_s=run_s,
            frame_s=frame_s,
        )

    def _packets_from(self, start: Checkpoint) -> Iterator[av.Packet]:
        """Seeks, and believes the seek only if it leads to the very packet. Else counts to it."""
        link, (position, pts, _) = self._track.link, start.approach
        if start.first_packet:
            link.view.know(position or 0, start.approach_in_file)
            with contextlib.suppress(av.FFmpegError):
                link.seek(position or 0, pts)
                for packet in (packets := link.packets()):
                    if _mark(link, packet) == start.mark:
                        return itertools.chain([packet], packets)
                    if (packet.pos or 0) > (start.mark.position or 0):
                        break
            link = self._track.go_to(link.another(*start.link))
        packets = link.packets()
        for packet in itertools.islice(packets, start.first_packet):
            link.beside(((packet.pts or 0) * link.time_base) - RUN_S, 0)  # or they pile up
        return packets


def _mark(link: Link, packet: av.Packet) -> PacketId:
    # After a seek among bare frames, FFmpeg's timestamps are guesses.
    return PacketId(packet.pos, packet.pts if link.seconds_of is None else None, packet.size)


def _checkpoint(link: Link, run: Run, mark: PacketId, approach: PacketId, at: Clock) -> Checkpoint:
    place, in_file = (link.start, link.number), link.view.in_file(approach.position or 0)
    return Checkpoint(run.first_packet, mark, approach, at, place, in_file, run.frame_s)
