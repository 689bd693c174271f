"""The commands that make tables: `label`, `demo` and `relabel`; and `status` and `forget`."""

import json
import sys
import time
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import airsift
from airsift.demo import DEMO_RECORDING
from airsift.wording import counted, for_terminal

if TYPE_CHECKING:
    from airsift.commands.summary import Summary

SOME_FAILED = 3
WATCH_EVERY_S = 2

Out = Annotated[str, Option("--out", "-o", metavar="OUT", help="Folder or URL for the tables.")]
Workers = Annotated[int | None, Option(help="Cores to use here. Default: all.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Dashboard = Annotated[
    int | None, Option(metavar="PORT", help="Show the job on Dask's dashboard, on loopback.")
]
MinSegment = Annotated[float, Option(metavar="S", help="Shorter segments join a neighbour.")]
MaxPause = Annotated[float, Option(metavar="S", help="Longest pause bridged inside speech.")]
Favour = Annotated[
    str | None, Option(metavar="speech|music", help="When in doubt, find all of this.")
]
Unclassified = Annotated[
    bool, Option("--unclassified", help="knn-bn: do not vote on a pattern never seen in training.")
]
DryRun = Annotated[bool, Option("--dry-run", help="Say what would be done, and change nothing.")]


def label(
    inputs: Annotated[
        list[str],
        Argument(metavar="INPUT", help="Files, folders, globs, archives or manifests."),
    ],
    out: Out,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME|PATH",
            help="default, large, knn-bn, c45 or a file. Default: the one that OUT began with.",
        ),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    dashboard: Dashboard = None,
    shard_seconds: Annotated[
        float | None,
        Option(metavar="S", help="Audio per task, rounded up to minutes. Labels do not change."),
    ] = None,
    path_pattern: Annotated[
        str | None,
        Option(metavar="PATTERN", help="Station and air time, as in {station}/%Y/%m/%d/%H.mp3."),
    ] = None,
    timezone: Annotated[
        str | None,
        Option(metavar="ZONE", help="Of times in paths and manifests. Default: OUT's, or UTC."),
    ] = None,
    track: Annotated[
        int | None, Option(metavar="N", help="Audio track, from 0. Default: the programme.")
    ] = None,
    min_segment: MinSegment = 0.0,
    max_pause: MaxPause = 1.0,
    favour: Favour = None,
    unclassified: Unclassified = False,
    decode_timeout: Annotated[
        float, Option(metavar="S", help="A file fails if decoding stands still this long.")
    ] = 120.0,
    min_age: Annotated[
        float, Option(metavar="S", help="Leave files that changed less than this long ago.")
    ] = 0.0,
    dry_run: DryRun = False,
) -> None:
    """Label recordings into Parquet tables. Run it again to resume or to add new files."""
    result = airsift.label(**locals())
    if dry_run:
        print(result)
    else:
        _conclude(result)


def demo(out: Out = "out") -> None:
    """Label a one-minute recording that comes with airsift."""
    from airsift.cli.results import query

    label([str(DEMO_RECORDING)], out)
    query(out, "SELECT start_s, end_s, label, confidence FROM segments ORDER BY recording, start_s")


def relabel(
    tables: Annotated[str, Argument(metavar="OUT", help="Tables that `label` made.")],
    out: Annotated[str, Option("--out", "-o", metavar="OUT2", help="For the new tables.")],
    model: Annotated[
        str | None,
        Option(metavar="NAME|PATH", help="A tagger, knn-bn or another model. Default: OUT's."),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    dashboard: Dashboard = None,
    min_segment: MinSegment = 0.0,
    max_pause: MaxPause = 1.0,
    favour: Favour = None,
    unclassified: Unclassified = False,
) -> None:
    """Label again from the tables, with no audio.

    It takes other options, or another model.
    """
    _conclude(airsift.relabel(**locals()))


def status(
    out: Annotated[str, Argument(metavar="OUT")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    check: Annotated[
        bool, Option("--check", help="Read every part, and name those that are lost or damaged.")
    ] = False,
    watch: Annotated[bool, Option("--watch", help="Show it again until the job ends.")] = False,
) -> None:
    """Show what is done, what failed and why, and the speed."""
    while True:
        started_at, found = time.monotonic(), airsift.status(out, check=check)
        totals = {"recordings": found.recordings, "hours": found.hours}
        if watch and sys.stdout.isatty():
            print("\x1b[H\x1b[J", end="")  # clears the screen
        text = json.dumps(totals | vars(found), indent=None if watch else 1) if as_json else found
        print(text, flush=True)
        if not (watch and found.state == "running"):
            raise typer.Exit(1 if found.damaged else 0)
        time.sleep(max(WATCH_EVERY_S, 10 * (time.monotonic() - started_at)))


def forget(
    out: Annotated[str, Argument(metavar="OUT")],
    patterns: Annotated[
        list[str] | None,
        Argument(metavar="GLOB", help="Paths that end like this, such as '2024/*.mp3'."),
    ] = None,
    gone: Annotated[bool, Option("--gone", help="Only files that were withdrawn.")] = False,
    dry_run: DryRun = False,
) -> None:
    """Remove recordings from the tables, and print their names. No audio is touched."""
    found = airsift.forget(out, patterns or (), gone=gone, dry_run=dry_run)
    for name in found.recordings:
        print(for_terminal(name))
    verb = "Would forget" if dry_run else "Forgot"
    lines = [f"{verb} {counted(len(found.recordings))}."]
    lines += [f"Kept {count:,}: {reason}." for reason, count in list(found.in_doubt.items())[:10]]
    if found.in_doubt:
        lines.append("If they were withdrawn, forget them by GLOB, without --gone.")
    print("\n".join(lines), file=sys.stderr)
    if found.in_doubt:
        raise typer.Exit(SOME_FAILED)


def _conclude(summary: "Summary") -> None:
    print(summary, file=sys.stderr)
    if summary.failed:
        raise typer.Exit(SOME_FAILED)
