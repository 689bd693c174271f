"""`airsift.label`."""

import contextlib
import functools
import logging
import math
import time
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from airsift.analysis.settings import Settings
from airsift.commands.dry_run import forecast
from airsift.commands.label_job import LabelJob
from airsift.commands.rerun import Rerun
from airsift.commands.setup import choose_model, model_of, writing
from airsift.commands.summary import Summary
from airsift.engine.cluster import Cluster
from airsift.engine.committer import Committer
from airsift.engine.decoders import DEFAULT_TIMEOUT_S
from airsift.engine.plan import Plan
from airsift.engine.progress import ProgressView
from airsift.engine.signals import stop_requests
from airsift.errors import UsageError
from airsift.inputs.listing import Listing
from airsift.storage.locations import Location, PathOrUrl, locations_of
from airsift.tables.done_index import DoneIndex
from airsift.tables.layout import own_prefixes
from airsift.tables.output import Output
from airsift.tables.part_file import DamagedPartError
from airsift.tables.recordings import SAME_START_COLUMNS, same_starts

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger("airsift")


def label(
    inputs: PathOrUrl | Iterable[PathOrUrl],
    out: PathOrUrl,
    *,
    model: PathOrUrl | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: "Client | None" = None,
    dashboard: int | None = None,
    shard_seconds: float | None = None,
    path_pattern: str | None = None,
    timezone: str | None = None,
    track: int | None = None,
    min_segment: float = Settings.min_segment,
    max_pause: float = Settings.max_pause,
    favour: str | None = None,
    unclassified: bool = False,
    decode_timeout: float = DEFAULT_TIMEOUT_S,
    min_age: float = 0.0,
    dry_run: bool = False,
    progress: bool = True,
) -> Any:
    """Labels recordings into the Parquet tables under `out`. A rerun does only new work.

    `inputs` are files, folders, globs or manifests. The options are those of `airsift label`.
    A recording that cannot be read becomes a `failed` row, and raises nothing.
    Returns a `Summary`. With `dry_run` it writes nothing, and returns a `Forecast`.
    """
    started_at = time.monotonic()
    given = locations_of(inputs)
    settings = Settings(track, min_segment, max_pause, favour, unclassified)
    for name, seconds in (("shard-seconds", shard_seconds), ("decode-timeout", decode_timeout)):
        if seconds is not None and not 0 < seconds < math.inf:
            raise UsageError(f"--{name} is more than 0, not {seconds}.")
    if not 0 <= min_age < math.inf:
        raise UsageError(f"--min-age is 0 or more, not {min_age}.")
    cluster = Cluster(workers, scheduler, client, dashboard)

    with contextlib.ExitStack() as stack:
        executor = stack.enter_context(cluster.open(timeout_s=decode_timeout))
        if (context := executor.context).decoders:
            context.pool().decoders[0].start()  # it gets ready while the driver does
        output = Output(Location.of(out))
        chosen = model_of(output.snapshot) if model is None else choose_model(model)
        own, rules = own_prefixes(output.location), output.snapshot.air_time_rules()
        listing = Listing(given, rules, uncounted=own, path_pattern=path_pattern, timezone=timezone)
        new_rerun = functools.partial(Rerun, min_age_s=min_age, knows_zone=bool(rules.timezone))
        if dry_run:
            with output.location.reported("cannot be read"):
                rerun = new_rerun(done := DoneIndex(output.snapshot), lambda _: None)
                found = forecast(listing, rerun, done, output.location, executor.workers)
            return replace(found, **_left_out(listing, rerun, done))
        if context.decoders:  # this machine does the work; a cluster's workers see to their own
            chosen.stored.model.prepare()
        stack.enter_context(writing(output, chosen, settings, rules))
        done = _done_index(output)
        view = stack.enter_context(ProgressView(visible=progress))
        output.lease.figures = view.figures
        committer = stack.enter_context(Committer(output, executor))
        rerun, shared = new_rerun(done, committer.add), context.for_workers(output.location)
        job = LabelJob(context, shared, chosen.name, chosen.stored.digest, settings)
        plan = Plan(job, executor, shard_seconds=shard_seconds)
        for result in plan.run(rerun.to_do(listing), view, stack.enter_context(stop_requests())):
            committer.check()
            if result:
                rerun.add(result.value.value, result.value.checkpoints)

    is_dated = any(rule.path_pattern for rule in rules.by_input.values()) or listing.has_manifest
    starts = output.snapshot.read("recordings", SAME_START_COLUMNS) if is_dated else ()
    summary = Summary(
        out=str(output.location),
        elapsed_s=time.monotonic() - started_at,
        hours_now=rerun.tally.hours,
        already_done=rerun.already_done,
        restamped=rerun.restamped,
        unmatched=listing.unmatched,
        moved=rerun.moved,
        same_start=same_starts(starts),
        **_left_out(listing, rerun, done),
    )
    summary.add(rerun.tally)
    summary.add(done.tally())
    for folder, cause in listing.walker.unreadable.items():
        summary.add_failure(folder, f"the folder cannot be listed: {cause}")
    if not summary.recordings:
        names = ", ".join(map(str, given))
        if not len(done):
            raise UsageError(f"{names}: no recordings found.")
        log.warning("%s: no recordings found. The tables are left as they were.", names)
    return summary


def _left_out(listing: Listing, rerun: Rerun, done: DoneIndex) -> dict[str, Any]:
    skipped = dict(listing.walker.skipped + rerun.skipped)
    return {"gone": sum(map(listing.covers, done.unlisted())), "skipped": skipped}


def _done_index(output: Output) -> DoneIndex:
    with contextlib.suppress(DamagedPartError):
        return DoneIndex(output.snapshot)
    output.mend(check_all=True)
    return DoneIndex(output.snapshot)
