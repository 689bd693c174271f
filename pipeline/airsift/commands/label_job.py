"""What workers do for `label`. They read and write the store, and return only names and counts."""

import contextlib
import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field

from airsift.analysis.settings import Settings
from airsift.analysis.steps import Labelling
from airsift.audio.shards import Shard
from airsift.engine.tasks import Job
from airsift.errors import AirsiftError, InternalError, RecordingError, TransientError
from airsift.inputs.fingerprint import with_fingerprints
from airsift.inputs.sources import Source
from airsift.models.file import digest_of
from airsift.storage.locations import Location
from airsift.tables import layout
from airsift.tables.parts import Part, stage
from airsift.tables.recordings import Outcome
from airsift.tables.rows import rows_of
from airsift.tables.tally import Tally


@dataclass
class Staged:
    part: Part | None = None
    in_part: list[str] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    unreadable: dict[str, RecordingError] = field(default_factory=dict)
    """Recordings that keep the labels of an earlier version."""
    faults: dict[str, InternalError] = field(default_factory=dict)


@dataclass(frozen=True)
class LabelJob(Job):
    out: Location
    model_name: str
    model_digest: str
    settings: Settings

    pack_s = 10.0

    def analysis(self) -> Labelling:
        return _analysis(self)

    def checkpoint(self, source: Source, shard: Shard) -> Location:
        key = (source.name, source.size, source.version, self.model_digest, self.settings.track)
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:32]
        return self.out / f"{layout.SHARDS}/{digest}-{shard.start_s}-{shard.stop_s}.npz"

    def finish(self, outcomes: Sequence[tuple[Source, Outcome]]) -> Staged:
        staged, new = Staged(), []
        for source, outcome in outcomes:
            if isinstance(outcome, InternalError):
                staged.faults[source.name] = outcome
            if source.has_rows and isinstance(outcome, RecordingError):
                staged.unreadable[source.name] = outcome
                staged.tally.add_failure(source.name, f"{outcome} (its earlier rows are kept)")
            else:
                new.append((source, outcome))
        if new:
            # A file that could not be read is not waited for again.
            read = [one for one, outcome in new if not isinstance(outcome, TransientError)]
            known = {one.name: one for one in with_fingerprints(read, self.context.aws)}
            new = [(known.get(one.name, one), outcome) for one, outcome in new]
            rows = rows_of(new, model=self.model_name)
            staged.part, staged.in_part = stage(self.out, rows), [one.name for one, _ in new]
            staged.tally.add(Tally.of(rows["recordings"]))
        return staged


@functools.lru_cache(4)
def _analysis(job: LabelJob) -> Labelling:
    """Once for each worker."""
    with contextlib.suppress(FileNotFoundError):
        if digest_of(data := (job.out / layout.MODEL).read()) == job.model_digest:
            return Labelling(data, job.settings)
    raise AirsiftError(
        f"{job.out}: a worker does not see the same OUT as the driver. "
        "On a cluster, INPUT and OUT must be on S3 or on a file system that all machines share."
    )
