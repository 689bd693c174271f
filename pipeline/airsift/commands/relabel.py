"""`airsift.relabel`. Each part of OUT becomes one part of the new OUT."""

import contextlib
import time
from dataclasses import replace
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
from airsift.models.base import PieceModel
from airsift.models.file import model_from_bytes
from airsift.storage.locations import Location, PathOrUrl
from airsift.tables.columns import owners_of, replaced
from airsift.tables.features import stored_pieces
from airsift.tables.output import Output
from airsift.tables.parts import Part, stage
from airsift.tables.reading import open_tables
from airsift.tables.registry import FORMAT_VERSION
from airsift.tables.rows import completed
from airsift.tables.segments import span_columns
from airsift.tables.tally import Tally, tally_of

if TYPE_CHECKING:
    from distributed import Client


def relabel(
    tables: PathOrUrl,
    out: PathOrUrl,
    *,
    model: PathOrUrl,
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
    chosen = choose_model(model)
    if not isinstance(chosen.stored.model, PieceModel):
        raise UsageError(
            f"{chosen.name}: this model needs audio frames, which the features table does not "
            "store. Run `airsift label` with it, or relabel with knn-bn or a c45 fitted on rows."
        )
    source, output = open_tables(tables), Output(Location.of(out))
    origin = source.out.resolved()
    if origin == output.location.resolved():
        raise UsageError(f"{output.location}: relabel writes to a new OUT.")
    if lacking := [
        p.name for p in source.parts if not {"recordings", "features"} <= p.files.keys()
    ]:
        raise UsageError(
            f"{source.out}: a table lacks {lacking[0]}, so there is nothing to relabel from. "
            "Run `airsift label` with the model instead."
        )
    files = {part.name: part for part in source.parts}
    threads = local_workers(workers, scheduler, client)
    context = WorkerContext(threads)
    with contextlib.ExitStack() as stack:
        job = stack.enter_context(
            open_job(output, context, chosen, settings, relabel_of=str(origin).rstrip("/"))
        )
        runner = open_runner(context, client=client, scheduler=scheduler, is_small=True)
        flight = Flight(stack.enter_context(runner))
        stop_requested = stack.enter_context(stop_requests())
        # Parts that have since been rewritten go first, so that no recording is there twice.
        output.commit(
            [],
            [
                part
                for part in output.snapshot.parts
                if part.origin not in files or part.version < FORMAT_VERSION
            ],
        )
        earlier = tally_of(output.snapshot)
        waiting = sorted(
            files.keys() - {part.origin or "" for part in output.snapshot.parts}, reverse=True
        )
        tally, staged, committed_at = Tally(), [], time.monotonic()

        def land(result: tuple[Part, Tally]) -> None:
            staged.append(result[0])
            tally.add(result[1])

        while (waiting or flight) and not stop_requested():
            while waiting and len(flight) < flight.runner.capacity()[0]:
                name = waiting.pop()
                flight.launch(
                    relabel_part, job, replace(origin, aws=context.aws), files[name], then=land
                )
            flight.land(wait_s=0.1)
            if time.monotonic() > committed_at + COMMIT_EVERY_S:
                output.commit(staged)
                staged, committed_at = [], time.monotonic()
        output.commit(staged)
    summary = Summary(
        out=str(output.location),
        elapsed_s=time.monotonic() - started_at,
        hours_now=tally.hours,
        already_done=earlier.recordings,
    )
    summary.add(tally)
    summary.add(earlier)
    return summary


def relabel_part(job: Job, tables: Location, part: Part) -> tuple[Part, Tally]:
    job.context.enter()
    model = model_from_bytes(job.model.data or b"", name=job.model_name).model
    assert isinstance(model, PieceModel)
    recordings, features = (part.read(tables, name) for name in ("recordings", "features"))
    recordings = replaced(recordings, {"model": pa.repeat(job.model_name, len(recordings))})
    columns = {}
    if len(features):
        pieces = stored_pieces(features)
        opens = pieces.starts == 0
        spans, speech, music = classify_pieces(pieces, opens, model, job.settings)
        owners = owners_of(features["recording"].take(np.flatnonzero(opens)), recordings)
        columns = {
            "features": replaced(features, {"speech_score": speech, "music_score": music}),
            "segments": span_columns(recordings, owners, segments_of(spans, job.settings)),
        }
    rows = completed(recordings, columns)
    return stage(job.out, rows, origin=part.name), Tally.of(rows["recordings"])
