"""The label job's loop: keep the workers fed from the backlog, and commit what comes back."""

import contextlib
import functools
import math
import time
from collections.abc import Callable, Sequence

from airsift.analysis.steps import Splitting
from airsift.audio.shards import Shard
from airsift.engine import tasks
from airsift.engine.backlog import Backlog
from airsift.engine.committer import Committer
from airsift.engine.flight import Flight
from airsift.engine.progress import Progress
from airsift.engine.split_recording import SplitRecording
from airsift.errors import AirsiftError, RecordingError
from airsift.inputs.sources import Source
from airsift.tables.tally import Tally

MOST_FILES_IN_PACK = 500
MOST_BYTES_IN_PACK = 256 << 20

_LEAST_BYTES_IN_PACK = 1 << 20
_WIND_DOWN_S = 4.0


class Driver:
    def __init__(
        self,
        job: tasks.Job,
        backlog: Backlog,
        flight: Flight,
        committer: Committer,
        *,
        shard_seconds: float | None,
    ) -> None:
        self._job, self._backlog, self._flight, self._committer = job, backlog, flight, committer
        self._shard_seconds = shard_seconds
        self._splits: list[SplitRecording] = []
        self._done_bytes = 0
        self.tally = Tally()

    def run(self, *, stop_requested: Callable[[], bool], show: Callable[[Progress], None]) -> None:
        backlog, flight, committer = self._backlog, self._flight, self._committer
        try:
            while not stop_requested():
                is_listed = backlog.is_complete()
                self._feed(is_listed)
                backlog.check()
                is_drained = is_listed and not (flight or backlog.files or self._splits)
                if not committer.advance(is_drained=is_drained) and is_drained:
                    return
                flight.land(wait_s=0.1 if flight else 0.01)
                show(self.progress(is_listed))
        except Exception:
            with contextlib.suppress(Exception):  # the first error is the one to report
                self._wind_down()
            raise
        self._wind_down()

    def progress(self, is_listed: bool) -> Progress:
        seconds, size = self.tally.hours * 3600, float(self._done_bytes)
        for split in self._splits:
            seconds, size = seconds + split.progress[0], size + split.progress[1]
        if self._job.context.decoders:  # they are in this process, and can be asked
            for decoder in self._job.context.enter().decoders:
                seconds, size = seconds + decoder.reached[0], size + decoder.reached[1]
        return Progress(
            recordings=self.tally.recordings,
            recordings_to_do=self._backlog.found_files,
            failed=self.tally.failed,
            hours=seconds / 3600,
            share=min(size / max(self._backlog.found_bytes, 1), 1.0) if is_listed else None,
            workers=self._flight.runner.capacity()[0],
        )

    def _feed(self, is_listed: bool) -> None:
        workers, room = self._flight.runner.capacity()
        for split in self._splits:
            while len(self._flight) < room and (shard := split.next_to_read()):
                self._launch_shard(split, shard, read=True)
        # A short queue would go out in crumbs while the listing is still filling it.
        while len(self._flight) < room and (is_listed or self._backlog.files > len(self._flight)):
            if not self._launch_pack(workers, room, is_listed):
                break
        for split in self._splits:
            if len(self._flight) < workers and (shard := split.next_to_skim()):
                self._launch_shard(split, shard, read=False)

    def _launch_pack(self, workers: int, room: int, is_listed: bool) -> bool:
        backlog = self._backlog
        # Packs shrink as the backlog does, so that all workers finish together.
        most_bytes = min(max(backlog.bytes / room, _LEAST_BYTES_IN_PACK), MOST_BYTES_IN_PACK)
        pack = backlog.take(most_files=MOST_FILES_IN_PACK, most_bytes=most_bytes)
        if not pack:
            return False
        fair_share = (backlog.found_bytes - self._done_bytes) / workers
        is_outsized = is_listed and len(pack) == 1 and (pack[0].size or 0) > 1.2 * fair_share
        ways = math.ceil((pack[0].size or 0) / fair_share - 0.2) if is_outsized else 1
        splitting = Splitting(self._shard_seconds, ways)
        then = functools.partial(self._land_pack, pack)
        self._flight.launch(tasks.label_pack, self._job, pack, splitting, then=then)
        return True

    def _land_pack(self, pack: Sequence[Source], packed: tasks.Packed) -> None:
        begun = len(pack) - packed.untouched
        self._backlog.give_back(pack[begun:])
        self._splits += [SplitRecording(*split) for split in packed.splits]
        self._count(pack[: begun - len(packed.splits)], packed)
        self._committer.add(packed)

    def _launch_shard(self, split: SplitRecording, shard: Shard, *, read: bool) -> None:
        def land(following: Shard | RecordingError | None) -> None:
            split.learn(shard, following, read=read)
            if split.is_over:
                self._finish_split(split)

        task = tasks.read_shard if read else tasks.index_shard
        self._flight.launch(task, self._job, split.source, split.track, shard, then=land)

    def _finish_split(self, split: SplitRecording) -> None:
        job, source = self._job, split.source

        def forget() -> None:
            self._flight.launch(tasks.forget_shards, job, source, split.shards, then=lambda _: None)

        def land(packed: tasks.Packed) -> None:
            self._splits.remove(split)
            self._count([source], packed)
            self._committer.add(packed, afterwards=forget)

        if split.error:
            self._flight.launch(tasks.stage_outcomes, job, [(source, split.error)], then=land)
        else:
            self._flight.launch(tasks.reduce_shards, job, source, split.shards, then=land)

    def _count(self, sources: Sequence[Source], packed: tasks.Packed) -> None:
        self._done_bytes += sum(source.size or 0 for source in sources)
        self.tally.add(packed.tally)

    def _wind_down(self) -> None:
        """Ends the decoding, and commits what is finished if that can be done within seconds."""
        self._flight.runner.stop()
        give_up_at = time.monotonic() + _WIND_DOWN_S

        def land_all() -> None:
            while self._flight and time.monotonic() < give_up_at:
                with contextlib.suppress(AirsiftError):  # such as a shard that was stopped
                    self._flight.land(wait_s=0.1)

        land_all()
        if not self._committer.is_busy:
            self._committer.commit(merge=False)
            land_all()
