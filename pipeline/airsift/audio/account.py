"""The account at the end of each link: was all of it read, and does another follow?"""

import contextlib
import math
import re
from dataclasses import replace
from typing import NamedTuple

import av
from av.stream import Discard

from airsift.audio.clock import Clock
from airsift.audio.container import BROADCAST_STREAMS
from airsift.audio.elementary import lost_bytes
from airsift.audio.link import Link, first_link
from airsift.audio.runs import Run
from airsift.audio.signatures import end_of_ogg_packet

LEAST_LOSS_S = 1.0
_LEAST_BROADCAST_LOSS_S = 5.0
"""A capture's last pictures, tables and half a group of audio frames come after its last sound."""
_TS_PACKETS = re.compile(rb"\x47(?:.{187}|.{191}|.{203})\x47", re.DOTALL)
_LEAST_LOST_BYTES = 4096


class Account(NamedTuple):
    following: Link | None
    unread_s: float = 0.0
    """The bytes up to the following link or the end that gave no packets, as time."""
    shortfall_s: float = 0.0
    """What the link states, and does not hold."""
    error: str | None = None


def settle(link: Link, clock: Clock, last: Run | None) -> Account:
    """`last` is the link's last run, and `clock` stands at its end."""
    view, stated_size, promised_s = link.view, link.opened.stated.size, link.length.promised_s
    error = link.error if link.seconds_of is None else None  # of bare frames, the bytes tell
    final = last and last.last_placed
    is_broadcast = link.format in BROADCAST_STREAMS
    if final and is_broadcast and (capture := link.next_capture(final.pos or 0)):
        return Account(capture)
    read_to, stamp_s = last.bytes.stop if last else 0, clock.end_s - clock.offset_s
    read_to, later_s = _others(link, final, read_to, stamp_s) if final else (0, 0.0)
    if link.seconds_of is None:  # a run's bytes leave out its last page or cluster
        clock = replace(clock, link_bytes=read_to)
    held_s = max(clock.end_s - clock.zero_s, stamp_s - clock.origin_s)
    shortfall_s = (promised_s or 0) - held_s
    if len(link.container.streams) > 1 and not link.stream.frames:
        # The length may be that of the pictures, or of a subtitle if packets fill the file.
        is_full = link.opened.stated.fills(view) and not as_time(clock, view.size - read_to)
        shortfall_s = 0.0 if is_full else shortfall_s - later_s
    is_kept = promised_s is not None and abs(shortfall_s) < 0.2
    if stated_size and stated_size > view.size and shortfall_s <= LEAST_LOSS_S:
        shortfall_s = as_time(clock, stated_size - view.size)
    elif stated_size and promised_s and link.format != "mxf":  # whose length may be unread
        read_to = max(read_to, stated_size)

    position = view.in_file(min(read_to, view.size))
    # FLAC's last packet takes in whatever follows it.
    after = view.in_file(final.pos or 0) if final and link.format == "flac" else position
    following = first_link(link.whole, max(after, view.start + 1), link.another)
    end = following.start if following else link.whole.end
    unread_s = as_time(clock, lost_bytes(link.whole, position, end))
    if following and link.format == "ogg" and read_to > view.size:  # it stops inside a page
        shortfall_s = math.inf
    # Had there been more such frames, they would have been found.
    is_junk = is_kept and link.format in ("mp3", "flac") and not following
    is_on_air = link.format == "mpegts" and _TS_PACKETS.search(
        view.peek(max(view.size - 620, 0), 620)
    )
    if is_junk or (is_on_air and unread_s < _LEAST_BROADCAST_LOSS_S):
        unread_s = 0.0
    shortfall_s = shortfall_s if shortfall_s > LEAST_LOSS_S else 0.0
    return Account(following, unread_s, shortfall_s, None if following or is_kept else error)


def as_time(clock: Clock, size: int) -> float:
    """How long audio of that size lasts. 0 if it is too little to be sure that it was audio."""
    seconds = clock.seconds_in(size)
    return seconds if seconds > LEAST_LOSS_S and size > _LEAST_LOST_BYTES else 0.0


def _others(link: Link, final: av.Packet, read_to: int, stamp_s: float) -> tuple[int, float]:
    """The last byte of any stream's packets, and for how long they go on after the track."""
    position, end_s = final.pos or 0, stamp_s
    streams = list(link.container.streams)
    # A transport stream is a broadcast, and has lost its sound if only pictures go on.
    if len(streams) > 1 and link.format not in ("mp3", "mpegts"):
        for stream in streams:
            stream.discard = Discard.default
        with contextlib.suppress(av.FFmpegError):
            link.seek(position, final.pts)
        for packet in link.demuxed(*streams):
            position = max(position, packet.pos or 0)
            read_to = max(read_to, (packet.pos or 0) + packet.size)
            if packet.pts is not None:
                seconds = float((packet.pts + (packet.duration or 0)) * (packet.time_base or 0))
                end_s = max(end_s, seconds)
    if final.pos is None:  # the demuxer does not tell
        read_to = link.view.tell()
    elif link.format == "ogg":
        read_to = end_of_ogg_packet(link.view, position)
    return read_to, end_s - stamp_s
