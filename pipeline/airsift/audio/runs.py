"""Packets, cut into runs: a few seconds with no break in them. No audio is decoded here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import av

from airsift.audio.bare_frames import ASK_FFMPEG, FrameSeconds, Junk, whole_ac3_blocks

JITTER_S = 0.06
"""Timestamps may be this far off without meaning a break."""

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
    lost_bytes: int = 0
    """Of junk just before it, in a stream of bare frames."""


def stamped_runs(
    packets: Iterable[av.Packet], *, first_packet: int, time_base: float, run_s: float
) -> Iterator[Run]:
    """Cuts where timestamps jump, and after `run_s` at the next packet that can be sought."""
    jitter, unknown_step = JITTER_S / time_base, _UNKNOWN_STEP_S / time_base
    run_ticks = run_s / time_base
    held: list[av.Packet] = []
    start = expected = cut_at = longest = tolerance = 0.0

    def close() -> Run:
        stamp_s = None if held[0].pts is None else start * time_base
        return Run(held, first_packet, (expected - start) * time_base, stamp_s)

    for packet in packets:
        stamp: float | None = packet.pts
        duration: float = packet.duration or 0
        if stamp is None:
            stamp = expected
        if (
            not -jitter <= stamp - expected <= tolerance
            or (stamp >= cut_at and (packet.pos is not None or stamp >= cut_at + run_ticks))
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
) -> Iterator[Run]:
    """Cuts bare frames at junk, and after `run_s`. Junk at the end gives a run with no packets."""
    held: list[av.Packet] = []
    length_s, junk = 0.0, Junk()
    for packet in packets:
        seconds = seconds_of[bytes(packet)[:3]]
        if held and (not seconds or length_s >= run_s):
            yield Run(held, first_packet, length_s, lost_bytes=junk.lost_bytes)
            first_packet += len(held)
            held, length_s, junk = [], 0.0, Junk()
        if seconds:
            held.append(packet)
            if seconds == ASK_FFMPEG:
                seconds = whole_ac3_blocks((packet.duration or 0) * time_base)
            length_s += seconds
        else:
            junk.add(bytes(packet))
            first_packet += 1
    if held or junk.lost_bytes:
        yield Run(held, first_packet, length_s, lost_bytes=junk.lost_bytes)
