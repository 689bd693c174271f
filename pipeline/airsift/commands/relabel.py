"""`airsift.relabel`. Each part of OUT becomes one part of the new OUT."""

import contextlib
import time
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from airsift.analysis.classify import classify_pieces
from airsift.analysis.segments import segments_of
from airsift.analysis.settings import Settings
from airsift.commands.label_job import LabelJob
from airsift.commands.setup import choose_model, writing
from airsift.commands.summary import Summary
from airsift.engine.cluster import Cluster
from airsift.engine.committer import Change, Committer
from airsift.engine.graph import Graph
from airsift.engine.progress import Progress, ProgressView
from airsift.engine.signals import stop_requests
from airsift.errors import UsageError
from airsift.models.base import PieceModel
from airsift.storage.locations import Location, PathOrUrl
from airsift.tables.columns import owners_of, replaced
from airsift.tables.features import stored_pieces
from airsift.tables.output import Output
from airsift.tables.parts import Part, stage
from airsift.tables.reading import open_tables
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
    dashboard: int | None = None,
    min_segment: float = Settings.min_segment,
    max_pause: float = Settings.max_pause,
    favour: str | None = None,
    unclassified: bool = False,
    progress: bool = True,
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
    with contextlib.ExitStack() as stack:
        executor = stack.enter_context(Cluster(workers, scheduler, client, dashboard).open())
        stack.enter_context(
            writing(
                output,
                chosen,
                settings,
                source.air_time_rules(),
                relabel_of=str(origin).rstrip("/"),
            )
        )
        # Parts whose origin has since been rewritten go first, so that no recording is there twice.
        parts = {part.name: part for part in source.parts}
        output.commit([], [part for part in output.snapshot.parts if part.origin not in parts])
        to_do = parts.keys() - {part.origin for part in output.snapshot.parts}
        earlier, tally, done = tally_of(output.snapshot), Tally(), 0
        view = stack.enter_context(ProgressView(visible=progress))
        output.lease.figures = view.figures
        committer = stack.enter_context(Committer(output, executor, merge=False))
        shared, stored = map(executor.context.for_workers, (output.location, origin))
        job = LabelJob(executor.context, shared, chosen.name, chosen.stored.digest, settings)
        graphs = (Graph.of(relabel_part, job, stored, parts[name]) for name in sorted(to_do))
        for result in executor.execute(graphs, stack.enter_context(stop_requests())):
            committer.check()
            if result:
                committer.add(Change(result.value[0]))
                tally.add(result.value[1])
                done += 1
                expected = tally.recordings * len(to_do) // done
                view.show(
                    Progress(
                        tally.recordings, expected, tally.failed, tally.hours, done / len(to_do)
                    )
                )
    summary = Summary(
        out=str(output.location),
        elapsed_s=time.monotonic() - started_at,
        hours_now=tally.hours,
        already_done=earlier.recordings,
    )
    summary.add(tally)
    summary.add(earlier)
    return summary


def relabel_part(job: LabelJob, tables: Location, part: Part) -> tuple[Part, Tally]:
    model = job.analysis().model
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
