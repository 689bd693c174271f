"""Where in time a link starts and ends, and what lay between two runs that do not meet."""

import re
from dataclasses import replace

from airsift.audio import headers, limits
from airsift.audio.account import Account, as_time
from airsift.audio.clock import Clock
from airsift.audio.container import BROADCAST_STREAMS
from airsift.audio.elementary import lost_bytes
from airsift.audio.link import TS_PACKET_BYTES, Link, is_wma
from airsift.audio.runs import JITTER_S, Run
from airsift.audio.signatures import end_of_ogg_packet

LONGEST_PADDING_S = 0.15
_LONGEST_WMA_PACKET_S = 5.0
_LATEST_FRESH_START_S = 2.0
"""A link whose timestamps start later than this was taken from a stream that was under way."""
_BROADCAST_CLOCK_S = 2**33 / 90_000
_NEW_CLOCK_FLAG = re.compile(
    rb"\x47..[\x20-\x3f][\x07-\xb7][\x90-\x9f\xb0-\xbf\xd0-\xdf\xf0-\xff]", re.S
)
"""A transport packet with a clock reference and the discontinuity indicator."""


def at_first_run(link: Link, clock: Clock, run: Run, following: Run | None) -> Clock:
    """The clock at a link's first run."""
    stamp_s = run.stamp_s or 0.0
    origin_s = headers.origin_s(link.container, link.stream, stamp_s)
    late_s = (following.stamp_s or 0) - run.length_s if following else 0
    if abs(stamp_s) < 1 and run.length_s < _LATEST_FRESH_START_S and late_s > limits.LONGEST_GAP_S:
        # Some demuxers count from 0 until a late stream first tells them its time.
        origin_s, stamp_s = late_s + origin_s - stamp_s, late_s
    size = len(run.bytes)
    if link.format == "ogg":
        size = end_of_ogg_packet(link.view, run.bytes.stop - run.last_placed.size) - run.bytes.start
    own_rate = Clock(link_audio_s=run.length_s, link_bytes=size)
    is_bare = link.seconds_of is not None and link.format != "wav"
    lost = lost_bytes(link.view, 0, run.bytes.start) if is_bare else 0
    if not clock.audio_s and not clock.end_s:
        lost += lost_bytes(link.whole, 0, link.start)
        clock = replace(clock, offset_s=-origin_s, lead_s=stamp_s - origin_s)
    elif link.format in BROADCAST_STREAMS:  # with other stream numbers, a leap is a new clock
        clock, origin_s = clock.at_stamp(stamp_s, lambda: True), stamp_s
    elif origin_s < _LATEST_FRESH_START_S:
        clock = clock.restarted(origin_s)
    elif clock.jump_s(origin_s) < -JITTER_S:
        clock = clock.restarted(origin_s).in_doubt()
    else:
        clock = clock.at_stamp(origin_s, lambda: False)
    start_s = clock.end_s + stamp_s - origin_s + as_time(own_rate, lost)
    return replace(
        clock,
        end_s=start_s,
        offset_s=start_s - stamp_s,
        zero_s=start_s - stamp_s + origin_s,
        origin_s=origin_s,
        link_audio_s=0.0,
        link_bytes=0,
    )


def before_next_link(clock: Clock, account: Account) -> Clock:
    """Unread bytes tell how much time was lost. A link that was cut short does not."""
    if account.shortfall_s > account.unread_s + 1:
        clock = clock.in_doubt()
    return replace(clock, end_s=clock.end_s + account.unread_s)


def after_junk(link: Link, clock: Clock, last: Run, run: Run) -> Clock:
    """Junk among bare frames stands for as much time as audio of its size."""
    if link.seconds_of is None or last.bytes.stop >= run.bytes.start:
        return clock
    lost_s = clock.seconds_in(lost_bytes(link.view, last.bytes.stop, run.bytes.start))
    frame_s = run.length_s / len(run.packets)
    return replace(clock, end_s=clock.end_s + round(lost_s / frame_s) * frame_s)


def shows_new_clock(link: Link, last: Run, run: Run) -> bool:
    """Whether a broadcast shows that its clock is new at this run."""
    if link.format not in BROADCAST_STREAMS:
        return False
    # FFmpeg takes a clock that went back to 0 for one that has wrapped.
    if (run.stamp_s or 0) % _BROADCAST_CLOCK_S < 60:
        return True
    start = max(last.bytes.stop, run.bytes.start - (1 << 20))
    between = link.view.peek(start, run.bytes.start + TS_PACKET_BYTES - start)
    packets = range((run.bytes.start - start) % TS_PACKET_BYTES, len(between), TS_PACKET_BYTES)
    return any(_NEW_CLOCK_FLAG.match(between, at) for at in packets)


def stated_end_s(link: Link, clock: Clock, last: Run) -> float | None:
    """Where the link says that its last run ends, if that agrees with the packets."""
    if not last.packets[-1].duration and not is_wma(link.codec):
        return None
    if link.format == "ogg":
        return clock.end_s
    if link.length.promised_s is None:
        return None
    end_s = clock.zero_s + link.length.promised_s
    if is_wma(link.codec):
        is_cut = (link.opened.stated.size or 0) > link.view.size
        last_s = (last.packets[-1].pts or 0) * link.time_base + clock.offset_s
        return end_s if 0 < end_s - last_s < _LONGEST_WMA_PACKET_S and not is_cut else None
    return end_s if -0.002 < clock.end_s - end_s < LONGEST_PADDING_S else None
