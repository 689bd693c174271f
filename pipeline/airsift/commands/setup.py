"""What `label` and `relabel` do before their work: settle the model, and take OUT."""

import contextlib
import os
import posixpath
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

from airsift.analysis.settings import Settings
from airsift.engine.context import WorkerContext
from airsift.engine.tasks import Job
from airsift.inputs.sources import full_location
from airsift.models.file import StoredModel, model_from_bytes
from airsift.models.store import read_model_bytes
from airsift.storage.locations import Location
from airsift.storage.redaction import without_secrets
from airsift.tables.output import Output, open_output


class ChosenModel(NamedTuple):
    name: str
    data: bytes
    stored: StoredModel


def choose_model(model: Location) -> ChosenModel:
    data, shown = read_model_bytes(model), without_secrets(os.fspath(model))
    return ChosenModel(posixpath.basename(shown), data, model_from_bytes(data, name=shown))


@contextlib.contextmanager
def open_job(
    out: Location, context: WorkerContext, model: ChosenModel, settings: Settings, **origin: Any
) -> Iterator[tuple[Job, Output]]:
    job = Job(context, full_location(out).rstrip("/"), model.name, model.stored.digest, settings)
    recorded = {"model": model.name, "model_digest": job.model_digest, **asdict(settings), **origin}
    with open_output(out, settings=recorded, model=model.data) as output:
        yield job, output
