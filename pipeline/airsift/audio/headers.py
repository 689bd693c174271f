"""What a file's headers say of a track's length and start, and how far to believe them."""

import math
from dataclasses import dataclass

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from airsift.audio import limits
from airsift.audio.container import BROADCAST_STREAMS, Opened, format_of
from airsift.audio.signatures import ogg_granules

_GUESSED = {"mp3", "aac", "ac3", "eac3", "dts", "loas", "amr", "asf", "ogg", "nut"}
_GUESSED.update(BROADCAST_STREAMS)
"""FFmpeg takes their length from their size or their last timestamp, at least when they are cut."""
_LONGEST_LEAD_IN_MULTIPLEX_S = 60.0
_LONGEST_OGG_PAGE_S = 60.0
_USUAL_BIT_RATE = 96_000
_HEADER_BYTES = 1 << 14
_MOST_APPENDED = 1000


@dataclass(frozen=True)
class Length:
    declared_s: float | None
    promised_s: float | None
    """The same, but only where a header states it and FFmpeg has not just guessed."""
    expected_s: float
    """The best guess for the whole file, for planning only."""


def declared_length(opened: Opened, stream: AudioStream, *, file_size: int) -> Length:
    container, view, wav, stated = opened
    name, context = format_of(container), stream.codec_context
    declared_s = expected_s = _ffmpeg_length_s(opened, stream)
    contexts = [one.codec_context for one in container.streams if one.codec_context]
    bit_rate = sum([one.bit_rate or 0 for one in contexts])
    sized_s = 8 * view.size / bit_rate if bit_rate else 0.0
    # Where a header is silent, or disagrees with the file's size, FFmpeg goes by the size.
    is_by_size = abs((declared_s or 0) - sized_s) < sized_s * min(_HEADER_BYTES / view.size, 0.1)
    is_guess = name in _GUESSED or (
        (wav or (is_by_size and not stream.frames)) and not stated.fills(view)
    )
    promised_s = None if is_guess else declared_s
    if wav and context.sample_rate and context.name.startswith("pcm"):
        promised_s = declared_s = wav.blocks and wav.blocks / context.sample_rate
    elif stated_s := _from_origin(opened, stream, stated.seconds or 0):
        # FFmpeg's leaves out the encoder's delay and padding.
        promised_s = declared_s if abs((declared_s or 0) - stated_s) < 0.3 else stated_s
    if wav and sized_s:
        expected_s = sized_s
    elif promised_s and (size := stated.size or view.size) < file_size * 0.5:
        expected_s = promised_s * min(file_size / size, _MOST_APPENDED)
    if not expected_s and (name in _GUESSED or context.bit_rate):
        expected_s = 8 * file_size / (context.bit_rate or _USUAL_BIT_RATE)
    if name not in BROADCAST_STREAMS:
        limits.check_duration(declared_s or 0)
    return Length(promised_s or declared_s, promised_s, expected_s or 0.0)


def _ffmpeg_length_s(opened: Opened, stream: AudioStream) -> float | None:
    container, name = opened.container, format_of(opened.container)
    time_base, start = float(stream.time_base or 0), stream.start_time or 0
    if name == "ogg":  # FFmpeg was kept from the file's end, which may be another stream's
        if not (granules := ogg_granules(opened.view, stream.index)):
            return None
        first, last = granules
        start = first if (first - start) * time_base > _LONGEST_OGG_PAGE_S else start
        return (last - start) * time_base if last > start else None
    seconds = (stream.duration or 0) * time_base or (container.duration or 0) / av.time_base
    return _from_origin(opened, stream, seconds)


def _from_origin(opened: Opened, stream: AudioStream, seconds: float) -> float | None:
    """With no index of its packets, a late stream mostly states the time at which it ends."""
    if format_of(opened.container) not in BROADCAST_STREAMS and not stream.frames:
        start_s = float((stream.start_time or 0) * (stream.time_base or 0))
        late_s = origin_s(opened.container, stream, start_s)
        seconds -= late_s if 1 < late_s < seconds else 0
    return seconds if seconds > 0 else None


def origin_s(container: InputContainer, stream: AudioStream, first_stamp_s: float) -> float:
    """The timestamp that a player shows as 0: before the audio, if pictures start sooner."""
    own = float((stream.start_time or 0) * (stream.time_base or 0))
    in_multiplex = format_of(container) in BROADCAST_STREAMS
    # What comes before the stated start is the encoder's delay, or was edited out.
    origin = own if 0 <= own - first_stamp_s < (1 if in_multiplex else math.inf) else first_stamp_s
    starts = [
        float(other.start_time * other.time_base)
        for other in container.streams.video or (() if in_multiplex else container.streams.audio)
        if other.start_time is not None
        and other.time_base
        and not other.disposition & Disposition.attached_pic
    ]
    if not starts:
        return origin
    # Each programme of a multiplex has its own clock: the nearest pictures are this track's.
    start = min(starts, key=(lambda s: abs(s - origin)) if in_multiplex else None)
    longest_lead = _LONGEST_LEAD_IN_MULTIPLEX_S if in_multiplex else limits.LONGEST_GAP_S
    return start if 0 < origin - start <= longest_lead else origin
