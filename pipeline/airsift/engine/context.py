"""What a job keeps in each worker process from one task to the next."""

import os
import threading
from dataclasses import dataclass, field

from airsift.engine.decoders import DEFAULT_TIMEOUT_S, DecoderPool
from airsift.storage.s3 import AwsSettings

_MOST_JOBS = 4
"""The decoders of a job whose driver was killed are ended when this many newer ones have come."""

_lock = threading.Lock()
_pools: dict[str, DecoderPool] = {}


@dataclass(frozen=True)
class WorkerContext:
    """Travels with each task."""

    decoders: int | None = None
    """In each worker process. By default, one for each of its CPUs."""
    timeout_s: float = DEFAULT_TIMEOUT_S
    aws: AwsSettings = field(default_factory=AwsSettings.for_workers)
    job: str = field(default_factory=lambda: os.urandom(6).hex())

    def enter(self) -> DecoderPool:
        """Every task calls this first."""
        with _lock:
            if self.job not in _pools:
                if len(_pools) >= _MOST_JOBS:
                    _pools.pop(next(iter(_pools))).rest()
                _pools[self.job] = DecoderPool(
                    self.decoders or usable_cpus(), self.timeout_s, self.aws
                )
            return _pools[self.job]

    def stop(self) -> None:
        """Running and later tasks of this job return at once, with what they have finished."""
        self.enter().stop()


def usable_cpus() -> int:
    """Within the limits of CPU affinity and of a container."""
    from dask.system import cpu_count

    return cpu_count()
