"""`airsift.relabel`. Each part of OUT becomes one part of the new OUT."""

import contextlib
import time
from typing import TYPE_CHECKING

from airsift.analysis.settings import Settings
from airsift.commands.label_job import LabelJob
from airsift.commands.relabel_part import relabel_part
from airsift.commands.setup import ChosenModel, check_scored_by, choose_model, model_of, writing
from airsift.commands.summary import Summary
from airsift.engine.cluster import Cluster
from airsift.engine.committer import Change, Committer
from airsift.engine.graph import Graph
from airsift.engine.progress import Progress, ProgressView
from airsift.engine.signals import stop_requests
from airsift.errors import UsageError
from airsift.models.base import PieceModel
from airsift.storage.locations import Location, PathOrUrl
from airsift.tables.output import Output
from airsift.tables.reading import open_tables
from airsift.tables.snapshot import Snapshot
from airsift.tables.tally import Tally, tally_of

if TYPE_CHECKING:
    from distributed import Client


def relabel(
    tables: PathOrUrl,
    out: PathOrUrl,
    *,
    model: PathOrUrl | None = None,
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
    """Labels what `tables` stores with other options or another model, and writes `out`.

    It reads no audio. The model is by default the one that made `tables`.
    """
    started_at = time.monotonic()
    settings = Settings(None, min_segment, max_pause, favour, unclassified)
    source, output = open_tables(tables), Output(Location.of(out))
    origin = source.out.resolved()
    if origin == output.location.resolved():
        raise UsageError(f"{output.location}: relabel writes to a new OUT.")
    chosen = model_of(source) if model is None else choose_model(model)
    _check_can_relabel(source, chosen)
    with contextlib.ExitStack() as stack:
        executor = stack.enter_context(Cluster(workers, scheduler, client, dashboard).open())
        rules, name = source.air_time_rules(), str(origin).rstrip("/")
        stack.enter_context(writing(output, chosen, settings, rules, relabel_of=name))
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
                expected, share = tally.recordings * len(to_do) // done, done / len(to_do)
                view.show(Progress(tally.recordings, expected, tally.failed, tally.hours, share))
    summary = Summary(
        out=str(output.location),
        elapsed_s=time.monotonic() - started_at,
        hours_now=tally.hours,
        already_done=earlier.recordings,
    )
    summary.add(tally)
    summary.add(earlier)
    return summary


def _check_can_relabel(source: Snapshot, chosen: ChosenModel) -> None:
    if lacking := [p.name for p in source.parts if {"recordings", "features"} - p.files.keys()]:
        raise UsageError(
            f"{source.out}: a table lacks {lacking[0]}, so there is nothing to relabel from. "
            "Run `airsift label` with the model instead."
        )
    if not isinstance(chosen.stored.model, PieceModel):
        check_scored_by(source, chosen)
