"""`airsift.relabel`. Each part of OUT becomes a part of the same name in the new OUT."""

import contextlib
import os
import posixpath
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from airsift.analysis.classify import classify_pieces
from airsift.analysis.segments import segments_of
from airsift.analysis.settings import Settings
from airsift.commands.setup import choose_model, open_job
from airsift.commands.summary import Summary
from airsift.engine.cluster import local_workers, open_runner
from airsift.engine.committer import COMMIT_EVERY_S
from airsift.engine.context import WorkerContext
from airsift.engine.flight import Flight
from airsift.engine.signals import stop_requests
from airsift.engine.tasks import Job
from airsift.errors import UsageError
from airsift.inputs.sources import full_location, recording_name
from airsift.models.base import PieceModel
from airsift.models.file import model_from_bytes
from airsift.storage.locations import Location, locate
from airsift.storage.redaction import without_secrets
from airsift.storage.s3 import AwsSettings
from airsift.tables.layout import table_files
from airsift.tables.parts import Part, read_each, stage
from airsift.tables.rows import owners_of, replaced, stored_pieces, with_segments
from airsift.tables.schemas import SEGMENTS
from airsift.tables.tally import Tally, tally_of_files

if TYPE_CHECKING:
    from distributed import Client


def relabel(
    tables: Location,
    out: Location,
    *,
    model: Location,
    workers: int | None = None,
    scheduler: str | None = None,
    client: "Client | None" = None,
    min_segment: float = Settings.min_segment,
    max_pause: float = Settings.max_pause,
    favour: str | None = None,
    unclassified: bool = False,
) -> Summary:
    """Applies `model` to the stored features under `tables`, with no audio, and writes `out`."""
    started_at = time.monotonic()
    settings = Settings(None, min_segment, max_pause, favour, unclassified)
    chosen, origin = choose_model(model), recording_name(tables).rstrip("/")
    if not isinstance(chosen.stored.model, PieceModel):
        raise UsageError(
            f"{chosen.name}: this model needs audio frames, which the features table does not "
            "store. Run `airsift label` with it, or relabel with knn-bn or a c45 fitted on rows."
        )
    if origin == recording_name(out).rstrip("/"):
        raise UsageError(f"{without_secrets(os.fspath(out))}: relabel writes to a new OUT.")
    files = _files_by_part(tables)
    threads = local_workers(workers, scheduler, client)
    context = WorkerContext(threads, aws=AwsSettings.of_this_process(withhold_keys=True))
    with contextlib.ExitStack() as stack:
        job, output = stack.enter_context(
            open_job(out, context, chosen, settings, relabel_of=origin)
        )
        runner = open_runner(context, client=client, scheduler=scheduler, is_small=True)
        flight = Flight(stack.enter_context(runner))
        stop_requested = stack.enter_context(stop_requests())
        # Parts that have since been rewritten go first, so that no recording is there twice.
        output.commit([], [part for name, part in output.parts.items() if name not in files])
        earlier = tally_of_files(*table_files(out, "recordings"))
        waiting = sorted(files.keys() - output.parts.keys(), reverse=True)
        tally, staged, committed_at = Tally(), [], time.monotonic()

        def land(result: tuple[Part, Tally]) -> None:
            staged.append(result[0])
            tally.add(result[1])

        while (waiting or flight) and not stop_requested():
            while waiting and len(flight) < flight.runner.capacity()[0]:
                name = waiting.pop()
                flight.launch(
                    relabel_part, job, full_location(tables), name, files[name], then=land
                )
            flight.land(wait_s=0.1)
            if time.monotonic() > committed_at + COMMIT_EVERY_S:
                output.commit(staged)
                staged, committed_at = [], time.monotonic()
        output.commit(staged)
    summary = Summary(
        out=output.name,
        elapsed_s=time.monotonic() - started_at,
        hours_now=tally.hours,
        already_done=earlier.recordings,
    )
    summary.add(tally)
    summary.add(earlier)
    return summary


def relabel_part(job: Job, tables: str, name: str, files: Mapping[str, str]) -> tuple[Part, Tally]:
    job.context.enter()
    model = model_from_bytes(job.model.data or b"", name=job.model_name).model
    assert isinstance(model, PieceModel)
    recordings, features = read_each(locate(tables)[0], [files["recordings"], files["features"]])
    recordings = replaced(recordings, {"model": pa.repeat(job.model_name, len(recordings))})
    rows = {"features": features, "segments": SEGMENTS.empty_table(), "recordings": recordings}
    if len(features):
        pieces = stored_pieces(features)
        opens = pieces.starts == 0
        spans, speech, music = classify_pieces(pieces, opens, model, job.settings)
        owners = owners_of(features["recording"].take(np.flatnonzero(opens)), recordings)
        features = replaced(features, {"speech_score": speech, "music_score": music})
        rows = with_segments(recordings, features, owners, segments_of(spans, job.settings))
    return stage(*locate(job.out), rows, name=name), Tally.of(rows["recordings"])


def _files_by_part(tables: Location) -> dict[str, dict[str, str]]:
    recordings, features = (
        {
            posixpath.basename(path).rpartition(".")[0]: path
            for path in table_files(tables, table)[1]
        }
        for table in ("recordings", "features")
    )
    if lacking := sorted(recordings.keys() - features.keys()):
        raise UsageError(
            f"{without_secrets(os.fspath(tables))}: the features table lacks {lacking[0]}, "
            "so there is nothing to relabel from. Run `airsift label` with the model instead."
        )
    return {
        name: {"recordings": path, "features": features[name]} for name, path in recordings.items()
    }
