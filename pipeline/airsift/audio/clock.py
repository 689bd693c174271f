"""What a jump in the timestamps means: lost time, a new clock, or one of the two."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from airsift.audio import limits
from airsift.audio.runs import JITTER_S, Run

_LONGEST_STRAY_S = 2.0
_LONGEST_GROUP_S = 0.75
"""Of frames that share one timestamp in a transport stream."""


@dataclass(frozen=True)
class Clock:
    """The state between two runs."""

    end_s: float = 0.0
    offset_s: float = 0.0
    """Added to a timestamp, gives the time that a player shows."""
    former_offset_s: float | None = None
    """That of the clock before this one, to which a station returns after an insert."""
    lead_s: float = 0.0
    """How long after the pictures the track starts. Nothing was lost there."""
    audio_s: float = 0.0
    outage_s: float = 0.0
    jumps: int = 0
    """Restarts and leaps of the timestamps that were closed up."""
    doubt_s: float | None = None
    """The first moment at which an unknown time may have been lost."""
    zero_s: float = 0.0
    """Where the link starts, and `origin_s` is its timestamp there."""
    origin_s: float = 0.0
    link_audio_s: float = 0.0
    link_bytes: int = 0

    def seconds_in(self, size: int) -> float:
        """At the link's byte rate so far."""
        return size * self.link_audio_s / max(self.link_bytes, 1)

    def past(self, run: Run) -> Clock:
        clock = replace(
            self,
            end_s=self.end_s + run.length_s,
            audio_s=self.audio_s + run.length_s,
            link_audio_s=self.link_audio_s + run.length_s,
            link_bytes=self.link_bytes + len(run.bytes),
        )
        limits.check_duration(clock.end_s)
        if run.length_s:
            limits.check_gaps(span_s=clock.end_s - clock.outage_s, audio_s=clock.audio_s)
        return clock

    def jump_s(self, stamp_s: float) -> float:
        return stamp_s + self.offset_s - self.end_s

    def restarted(self, stamp_s: float) -> Clock:
        offset_s, former_s = self.end_s - stamp_s, self.offset_s
        return replace(self, offset_s=offset_s, former_offset_s=former_s, jumps=self.jumps + 1)

    def in_doubt(self) -> Clock:
        return replace(self, doubt_s=self.end_s) if self.doubt_s is None else self

    def at_stamp(self, stamp_s: float, is_new: Callable[[], bool]) -> Clock:
        """A step back is a new clock. A leap forward is lost time, unless `is_new` shows one."""
        jump_s, on_time = self.jump_s(stamp_s), replace(self, end_s=stamp_s + self.offset_s)
        if -JITTER_S <= jump_s <= limits.LONGEST_GAP_S:
            return on_time
        if jump_s < -limits.LONGEST_GAP_S and self.outage_s:  # perhaps that was no outage
            return self.restarted(stamp_s).in_doubt()
        former_s = math.inf if self.former_offset_s is None else self.former_offset_s
        if jump_s < 0 or abs(stamp_s + former_s - self.end_s) < _LONGEST_STRAY_S or is_new():
            return self.restarted(stamp_s)
        if self.outage_s + jump_s <= max(limits.MOST_OUTAGE_S, self.audio_s):
            return replace(on_time, outage_s=self.outage_s + jump_s)
        return self.restarted(stamp_s).in_doubt()

    def is_stray(self, run: Run, following: Run | None) -> bool:
        """Whether the run's timestamps are a passing error."""
        jump_s = self.jump_s(run.stamp_s or 0)
        if abs(jump_s) <= JITTER_S or run.length_s >= _LONGEST_STRAY_S:
            return False
        if not following:
            return abs(jump_s) > limits.LONGEST_GAP_S and run.length_s < _LONGEST_GROUP_S
        next_jump_s = self.jump_s(following.stamp_s or 0) - run.length_s
        # A long leap is believed only if the audio goes on from there.
        is_lone_leap = min(abs(jump_s), abs(next_jump_s - jump_s)) > limits.LONGEST_GAP_S
        return is_lone_leap or abs(next_jump_s) < min(abs(jump_s) / 2, _LONGEST_STRAY_S)
