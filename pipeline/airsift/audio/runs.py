"""Packets, cut into runs: a few seconds with no break in them. No audio is decoded here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import av

from airsift.audio.elementary import (
    AS_CONFIGURED,
    ASK_FFMPEG,
    FrameSeconds,
    latm_seconds,
    whole_blocks,
)

JITTER_S = 0.06
"""Timestamps may be this far off without meaning a break."""

_EXACT_S = 0.001
_FRAMES_TO_TRUST = 3
_UNKNOWN_STEP_S = 1.0
_LONGEST_PACKET_S = 30.0


@dataclass
class Run:
    packets: list[av.Packet]
    first_packet: int
    """How many of the track's packets come before it."""
    length_s: float
    stamp_s: float | None = None
    """Its first timestamp. None where it simply follows what came before."""
    frame_s: float = 0.0
    """Of bare frames: how long each lasts, by its header."""

    @property
    def last_placed(self) -> av.Packet:
        """In MPEG-TS only the first packet of each group knows where it is."""
        return next((p for p in reversed(self.packets) if p.pos is not None), self.packets[0])

    @property
    def bytes(self) -> range:
        """Its place in the link."""
        last = self.last_placed
        return range(self.packets[0].pos or 0, (last.pos or 0) + last.size)


def stamped_runs(
    packets: Iterable[av.Packet], *, first_packet: int, time_base: float, run_s: float
) -> Iterator[Run]:
    """Cuts where timestamps jump, and after `run_s` to twice that."""
    jitter, unknown_step = JITTER_S / time_base, _UNKNOWN_STEP_S / time_base
    run_ticks = run_s / time_base
    held: list[av.Packet] = []
    start = previous = expected = cut_at = longest = tolerance = 0.0

    def close() -> Run:
        stamp_s = None if held[0].pts is None else start * time_base
        return Run(held, first_packet, (expected - start) * time_base, stamp_s)

    def is_place_to_cut(packet: av.Packet, stamp: float) -> bool:
        """Best is a packet that can be sought, with an exact timestamp: Ogg has others."""
        overdue = (stamp - cut_at) / run_ticks
        is_exact = abs(stamp - expected) * time_base < _EXACT_S
        return overdue >= 1 or (packet.pos is not None and (is_exact or overdue >= 0.5))

    for packet in packets:
        stamp: float | None = packet.pts
        duration: float = packet.duration or 0
        if stamp is None:
            stamp = expected
        if previous < stamp < expected - jitter:  # the last packet was shorter than it said
            expected = stamp
        if (
            not -jitter <= stamp - expected <= tolerance
            or (stamp >= cut_at and is_place_to_cut(packet, stamp))
            or not held
            or (not duration and len(held) > 10_000)
        ):
            if held:
                yield close()
            first_packet += len(held)
            held, start, cut_at = [], stamp, stamp + run_ticks
            if duration * time_base > _LONGEST_PACKET_S:
                duration = 0
            # MP4 has no gaps, only a packet that is said to last until the next one.
            longest = duration + jitter
            tolerance = jitter if duration else unknown_step
        held.append(packet)
        previous = stamp
        expected = stamp + (duration if duration < longest else longest - jitter)
    if held:
        yield close()


def counted_runs(
    packets: Iterable[av.Packet],
    seconds_of: FrameSeconds,
    *,
    first_packet: int,
    time_base: float,
    run_s: float,
    frame_s: float,
) -> Iterator[Run]:
    """Cuts bare frames where one does not follow on from the last, and after `run_s`.

    Junk holds things that look like a frame, but never several in a row. Those are left out.
    `frame_s` holds for LATM frames until one states their length.
    """
    held: list[av.Packet] = []
    length_s = kind = 0.0
    expected, size, trusted = None, 0, True
    for packet in packets:
        data, position = bytes(packet), packet.pos or 0
        seconds = seconds_of[data[:3]]
        if 0 < seconds == kind and position == expected and length_s < run_s:  # nearly always
            held.append(packet)
            expected, length_s = position + len(data), length_s + seconds
            continue
        if seconds == AS_CONFIGURED:
            seconds = frame_s = latm_seconds(data) or frame_s
        follows = position == expected and seconds == kind
        if seconds == ASK_FFMPEG:  # its parser leaves junk on the end of a frame
            follows = follows and size / 1.5 < len(data) < size * 1.5
        if not follows or length_s >= run_s:
            if kind and (trusted or len(held) >= _FRAMES_TO_TRUST):
                yield Run(held, first_packet, length_s, frame_s=kind)
            first_packet += len(held)
            held, length_s, kind, trusted = [], 0.0, seconds, follows or expected is None
        held.append(packet)
        size = len(data)
        expected = position + size
        if seconds == ASK_FFMPEG:
            seconds = whole_blocks((packet.duration or 0) * time_base)
        length_s += seconds
    if kind and (trusted or len(held) >= _FRAMES_TO_TRUST):
        yield Run(held, first_packet, length_s, frame_s=kind)
