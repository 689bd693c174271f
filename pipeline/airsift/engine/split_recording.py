"""The driver's view of one recording that is read in shards.

Where a shard can start is known only once the one before it has been passed over. Reading that one
tells for free; skimming it tells ten times sooner, and is done only when workers would be idle.
"""

from airsift.analysis.steps import Split
from airsift.audio.shards import Shard
from airsift.errors import RecordingError
from airsift.inputs.sources import Source


class SplitRecording:
    def __init__(self, source: Source, split: Split) -> None:
        self.source, self.track, self._expected_s = source, split.track, split.expected_s
        self.shards = [split.first]
        self.error: RecordingError | None = None
        self.running = 0
        self._handed_out = self._read = 0
        self._skimmed_to = 0
        self._has_last = False

    def next_to_read(self) -> Shard | None:
        if self.error or self._handed_out == len(self.shards):
            return None
        self._handed_out += 1
        self.running += 1
        return self.shards[self._handed_out - 1]

    def next_to_skim(self) -> Shard | None:
        newest = self.shards[-1]
        is_likely_last = newest.stop_s is not None and 0 <= newest.stop_s - self._expected_s < 3600
        if self.error or self._has_last or is_likely_last or self._skimmed_to == len(self.shards):
            return None
        self._skimmed_to = len(self.shards)
        self.running += 1
        return newest

    def learn(self, shard: Shard, following: Shard | RecordingError | None, *, read: bool) -> None:
        self.running -= 1
        self._read += read
        if isinstance(following, RecordingError):
            self.error = self.error or following
        elif shard is self.shards[-1] and not self._has_last:
            self._has_last = following is None
            self.shards += [following] if following else []

    @property
    def is_over(self) -> bool:
        all_read = self._has_last and self._read == len(self.shards)
        return not self.running and (all_read or self.error is not None)

    @property
    def progress(self) -> tuple[float, float]:
        """About how many seconds and bytes have been read."""
        seconds = min(self._read * (self.shards[0].stop_s or 0), self._expected_s)
        return seconds, (self.source.size or 0) * seconds / self._expected_s
