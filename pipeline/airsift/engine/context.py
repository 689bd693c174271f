"""What a job keeps in each worker process from one task to the next."""

import os
from dataclasses import dataclass, field, replace

from dask.system import cpu_count

from airsift.engine.decoders import DEFAULT_TIMEOUT_S, DecoderPool
from airsift.inputs.sources import Source
from airsift.storage.locations import Location
from airsift.storage.packed import forget_archives
from airsift.storage.read_ahead import ReadAhead
from airsift.storage.s3 import AwsSettings

_pools: dict[str, DecoderPool] = {}


@dataclass(frozen=True)
class WorkerContext:
    """It travels with each task, so a killed driver leaves nothing registered on the cluster."""

    decoders: int | None = None
    """In each worker process. By default, one for each of its CPUs."""
    timeout_s: float = DEFAULT_TIMEOUT_S
    aws: AwsSettings = field(default_factory=AwsSettings.for_workers, compare=False)
    job: str = field(default_factory=lambda: os.urandom(6).hex())

    def pool(self) -> DecoderPool:
        return _pools.get(self.job) or _pools.setdefault(
            self.job, DecoderPool(self.decoders or cpu_count(), self.timeout_s)
        )

    def stop(self) -> None:
        """Running and later tasks of this job return at once, with what they have finished."""
        self.pool().stop()
        forget_archives()

    def for_workers(self, location: Location) -> Location:
        return replace(location.resolved(), aws=self.aws)

    def read_ahead(self, source: Source) -> ReadAhead | None:
        """None for a file on disk, which a decoder opens for itself."""
        if (location := source.location).is_local:
            return None
        file = ReadAhead(self.for_workers(location).read, source.size or 0)
        file.warm()
        return file
