"""What a file's headers say of a track's length and start, and how far to believe them."""

from dataclasses import dataclass

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from airsift.audio import limits
from airsift.audio.container import BROADCAST_STREAMS, format_of
from airsift.audio.wav import WavHeader

_GUESSED = (*BROADCAST_STREAMS, "aac", "ac3", "eac3", "dts", "loas", "amr", "asf")
_LONGEST_LEAD_IN_MULTIPLEX_S = 60.0


@dataclass(frozen=True)
class Length:
    declared_s: float | None
    promised_s: float | None
    """The same, but only where a header states it and FFmpeg has not just guessed."""
    expected_s: float
    """The best guess, for planning only."""
    room_s: float
    """Of an MP3: what its size has room for. When joined, it has the first file's header."""

    def shortfall_s(self, end_s: float) -> float:
        """By how much audio that ends there breaks the header's promise."""
        return 0.0 if self.promised_s is None else self.promised_s - max(end_s, self.room_s)


def declared_length(
    container: InputContainer, stream: AudioStream, *, wav: WavHeader | None, file_size: int
) -> Length:
    name, context = format_of(container), stream.codec_context
    if stream.duration and stream.time_base:
        estimated_s = float(stream.duration * stream.time_base)
    else:
        estimated_s = (container.duration or 0) / av.time_base
    declared_s = estimated_s or None
    if wav and context.sample_rate and context.name.startswith("pcm"):
        declared_s = wav.blocks and wav.blocks / context.sample_rate
    sized_s = 8 * file_size / context.bit_rate if context.bit_rate else 0.0
    # An MP3's header shows in the encoder's delay that it states.
    is_stated = stream.start_time if name == "mp3" else name not in _GUESSED
    length = Length(
        declared_s=declared_s,
        promised_s=declared_s if is_stated else None,
        expected_s=sized_s if wav and sized_s else estimated_s,
        room_s=sized_s if name == "mp3" else 0.0,
    )
    if name not in BROADCAST_STREAMS:
        limits.check_duration(length.expected_s)
    return length


def origin_s(container: InputContainer, stream: AudioStream, first_stamp_s: float) -> float:
    """The timestamp that a player shows as 0: before the audio, if pictures start sooner."""
    own = float((stream.start_time or 0) * (stream.time_base or 0))
    # A start just after the first packet marks the encoder's delay.
    origin = own if 0 <= own - first_stamp_s < 1 else first_stamp_s
    in_multiplex = format_of(container) in BROADCAST_STREAMS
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
