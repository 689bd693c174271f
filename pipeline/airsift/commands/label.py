"""`airsift.label`."""

import contextlib
import logging
import math
import time
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from airsift.analysis.settings import Settings
from airsift.commands.setup import choose_model, model_of, open_job
from airsift.commands.summary import Summary
from airsift.engine.backlog import Backlog
from airsift.engine.cluster import local_workers, open_runner
from airsift.engine.committer import Committer
from airsift.engine.context import WorkerContext
from airsift.engine.decoders import DEFAULT_TIMEOUT_S
from airsift.engine.driver import Driver
from airsift.engine.flight import Flight
from airsift.engine.progress import ProgressView
from airsift.engine.signals import stop_requests
from airsift.errors import UsageError
from airsift.inputs.listing import Listing
from airsift.storage.locations import Location, PathOrUrl, locations_of
from airsift.tables.done_index import DoneIndex
from airsift.tables.layout import own_prefixes
from airsift.tables.output import Output
from airsift.tables.part_file import DamagedPartError

if TYPE_CHECKING:
    from distributed import Client

SMALL_JOB_BYTES = 1 << 30
"""Up to here, a local job does without Dask's start-up."""

log = logging.getLogger("airsift")


def label(
    inputs: PathOrUrl | Iterable[PathOrUrl],
    out: PathOrUrl,
    *,
    model: PathOrUrl | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: "Client | None" = None,
    shard_seconds: float | None = None,
    path_pattern: str | None = None,
    timezone: str | None = None,
    track: int | None = None,
    min_segment: float = Settings.min_segment,
    max_pause: float = Settings.max_pause,
    favour: str | None = None,
    unclassified: bool = False,
    decode_timeout: float = DEFAULT_TIMEOUT_S,
    progress: bool = True,
) -> Summary:
    """Labels recordings into the Parquet tables under `out`. A rerun does only new work.

    `inputs` are files, folders, globs or manifests. The options are those of `airsift label`.
    A recording that cannot be read becomes a `failed` row, and raises nothing.
    """
    started_at = time.monotonic()
    given = locations_of(inputs)
    settings = Settings(track, min_segment, max_pause, favour, unclassified)
    for name, seconds in (("shard-seconds", shard_seconds), ("decode-timeout", decode_timeout)):
        if seconds is not None and not 0 < seconds < math.inf:
            raise UsageError(f"--{name} is more than 0, not {seconds}.")
    decoders = local_workers(workers, scheduler, client)
    context = WorkerContext(decoders, decode_timeout)

    with contextlib.ExitStack() as stack:
        if decoders:
            stack.callback(context.stop)
            context.enter().decoders[0].start()  # it gets ready while the driver does
        output = Output(Location.of(out))
        chosen = model_of(output) if model is None else choose_model(model)
        listing = Listing(
            given,
            uncounted=own_prefixes(output.location),
            path_pattern=path_pattern,
            timezone=timezone,
        )
        job = stack.enter_context(open_job(output, context, chosen, settings))
        try:
            done = DoneIndex(output.snapshot)
        except DamagedPartError:
            output.mend(check_all=True)
            done = DoneIndex(output.snapshot)
        backlog = stack.enter_context(contextlib.closing(Backlog(listing, done)))
        is_small = backlog.is_complete(wait_s=1) and backlog.found_bytes < SMALL_JOB_BYTES
        runner = open_runner(context, client=client, scheduler=scheduler, is_small=is_small)
        flight = Flight(stack.enter_context(runner))
        committer = Committer(job, output, done, backlog, flight)
        driver = Driver(job, backlog, flight, committer, shard_seconds=shard_seconds)
        view = stack.enter_context(ProgressView(visible=progress))
        output.lease.figures = view.figures
        driver.run(stop_requested=stack.enter_context(stop_requests()), show=view.show)
        view.show(driver.progress(is_listed=True))

    skipped = listing.walker.skipped + Counter({"listed twice": backlog.listed_twice})
    summary = Summary(
        out=str(output.location),
        elapsed_s=time.monotonic() - started_at,
        hours_now=driver.tally.hours,
        already_done=backlog.already_done,
        restamped=backlog.restamped,
        unmatched=listing.unmatched,
        skipped=dict(skipped),
    )
    summary.add(driver.tally)
    summary.add(done.tally())
    for folder, cause in listing.walker.unreadable.items():
        summary.add_failure(folder, f"the folder cannot be listed: {cause}")
    if not summary.recordings:
        names = ", ".join(map(str, given))
        if not len(done):
            raise UsageError(f"{names}: no recordings found.")
        log.warning("%s: no recordings found. The tables are left as they were.", names)
    return summary
