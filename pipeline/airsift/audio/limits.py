"""What airsift refuses to read. Each limit lies well past what archives hold."""

from airsift.errors import RecordingError

LONGEST_DAYS = 31
MOST_CHANNELS = 128
LOWEST_RATE = 1_000
HIGHEST_RATE = 768_000

LONGEST_GAP_S = 600.0
"""A longer jump in the timestamps is an outage, or a new clock."""
MOST_OUTAGE_S = 6 * 3600.0
"""In all, unless there is more audio than that. Lost time costs as much to label as sound."""

_FREE_GAPS_S = 3600.0
_MOST_GAP_PER_AUDIO = 10


def check_duration(seconds: float) -> None:
    if seconds > LONGEST_DAYS * 86_400:
        raise RecordingError(
            f"it claims to last {seconds / 86_400:,.0f} days; the limit is {LONGEST_DAYS} days"
        )


def check_gaps(*, span_s: float, audio_s: float) -> None:
    """Many gaps, each believable, must not turn a small file into weeks of work."""
    if span_s - audio_s > max(_FREE_GAPS_S, _MOST_GAP_PER_AUDIO * audio_s):
        raise RecordingError(
            f"its timestamps spread {audio_s:,.0f} s of audio over {span_s / 3600:,.1f} hours; "
            f"the limit is {_MOST_GAP_PER_AUDIO} times as much missing time as audio"
        )


def check_format(*, rate: int, channels: int) -> None:
    if channels > MOST_CHANNELS:
        raise RecordingError(f"it has {channels} channels; the limit is {MOST_CHANNELS}")
    if not LOWEST_RATE <= rate <= HIGHEST_RATE:
        raise RecordingError(
            f"its sample rate is {rate:,} Hz; the limits are {LOWEST_RATE:,} and {HIGHEST_RATE:,}"
        )
