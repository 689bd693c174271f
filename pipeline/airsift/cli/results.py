"""The commands that turn tables into answers: query, export and report."""

import logging
import sys
from typing import Annotated, Literal

from typer import Argument, Exit, Option

import airsift
from airsift.cli.labelling import SOME_FAILED
from airsift.results.export.registry import FORMATS

Out = Annotated[str, Argument(metavar="OUT", help="The folder that `airsift label` wrote.")]
Timezone = Annotated[
    str | None, Option(metavar="ZONE", help="The zone of hours, days and months. Default: OUT's.")
]
Recordings = Annotated[
    list[str] | None,
    Option(
        metavar="GLOB",
        help="Only paths that end like this, such as '2024/*.mp3'. May be repeated.",
    ),
]
Stations = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Only this station. May be repeated."),
]
Since = Annotated[
    str | None,
    Option(metavar="TIME", help="Only recordings that start at this time or later."),
]
Until = Annotated[
    str | None,
    Option(metavar="TIME", help="Only recordings that start before this time."),
]
Root = Annotated[
    str | None,
    Option(
        metavar="FOLDER", help="The top of the archive. Default: the deepest that holds it all."
    ),
]
AudioUrl = Annotated[
    str | None, Option(metavar="URL", help="Where a web server offers the root folder's audio.")
]

log = logging.getLogger("airsift")


def query(
    out: Out,
    sql: Annotated[str, Argument(metavar="SQL", help="A query in DuckDB's SQL.")],
    format: Annotated[
        Literal["table", "csv", "json", "xlsx"] | None,
        Option(help="Default: as FILE ends, or else table for the screen and csv for a file."),
    ] = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="Write here, and print nothing.")
    ] = None,
    timezone: Timezone = None,
) -> None:
    """Run SQL over the tables.

    Tables: recordings, segments, tags, features, scores, embeddings.

    Views: shares_by_hour, shares_by_day, shares_by_month, tags_by_hour, tags_by_day,
    tags_by_month, music_cues, dead_air, coverage_gaps, coverage_overlaps.
    """
    from airsift.results.query.printing import save_rows, write_rows
    from airsift.results.query.query import answer

    if format == "xlsx" and not output:
        raise airsift.UsageError("--format xlsx writes a file. Name it with -o FILE.xlsx.")
    with answer(out, sql, timezone=timezone) as rows:
        if rows is not None and output:
            ending = output.rpartition(".")[2].lower()
            save_rows(rows, format or (ending if ending in ("json", "xlsx") else "csv"), output)
        elif rows is not None:
            write_rows(rows, format or "table", sys.stdout.buffer)
            sys.stdout.flush()


def export(
    out: Out,
    format: Annotated[
        str, Option(metavar="|".join(FORMATS), help="The program or standard to write for.")
    ],
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="The folder to write.")],
    label: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this label. May be repeated.")
    ] = None,
    tag: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this tag. May be repeated.")
    ] = None,
    with_tags: Annotated[
        bool, Option("--with-tags", help="Rows of tags among those of labels.")
    ] = False,
    speech_spans: Annotated[
        bool, Option("--speech-spans", help="Padded spans of talk, for transcription.")
    ] = False,
    pad_seconds: Annotated[float, Option(help="Added to each side of a speech span.")] = 0.5,
    max_seconds: Annotated[float, Option(help="The longest speech span.")] = 30.0,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace files that are there with other content.")
    ] = False,
    root: Root = None,
    audio_url: AudioUrl = None,
    timezone: Timezone = None,
    recording: Recordings = None,
    station: Stations = None,
    since: Since = None,
    until: Until = None,
    least_confident: Annotated[
        int | None,
        Option(metavar="N", help="Only the N least confident recordings."),
    ] = None,
    workers: Annotated[int | None, Option(help="For clips: cores to use. Default: all.")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="For clips: run on this Dask cluster.")
    ] = None,
) -> None:
    """Write labels for other programs, or clips of the audio."""
    written = airsift.export(**locals())
    log.info("Files exported to %s: %d.", output, len(written))
    if written.failed:
        log.warning("Recordings left out: %d.", len(written.failed))
        raise Exit(SOME_FAILED)


def report(
    out: Out,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="The page to write.")],
    title: Annotated[str, Option(help="The page's heading.")] = "Airtime report",
    timezone: Timezone = None,
    root: Root = None,
    audio_url: AudioUrl = None,
    recording: Recordings = None,
    station: Stations = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Write one HTML page that sums up the tables and works offline."""
    airsift.report(**locals())
    log.info("Wrote %s.", output)
