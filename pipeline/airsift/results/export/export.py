"""Labels as files for other programs, in a tree that mirrors the input."""

import logging
from collections.abc import Iterator
from datetime import date
from itertools import chain, groupby
from operator import itemgetter

from duckdb import DuckDBPyConnection

from airsift.errors import UsageError
from airsift.labels import SHOWN_LABELS
from airsift.results.export.formats import Exported
from airsift.results.export.registry import FORMATS
from airsift.results.export.saving import write_files
from airsift.results.export.shaping import VOICES, Span, by_voice, spans_of_talk
from airsift.results.mirror import Mirror
from airsift.results.query.database import batches_of, connect, narrow
from airsift.results.query.selection import Names, Selection, as_names
from airsift.storage.locations import PathOrUrl

log = logging.getLogger("airsift")


def export(
    out: PathOrUrl,
    output: PathOrUrl,
    *,
    format: str,
    recording: Names = None,
    station: Names = None,
    since: str | date | None = None,
    until: str | date | None = None,
    timezone: str | None = None,
    least_confident: int | None = None,
    label: Names = None,
    speech_spans: bool = False,
    pad_seconds: float = 0.5,
    max_seconds: float = 30.0,
    root: PathOrUrl | None = None,
    audio_url: str | None = None,
    overwrite: bool = False,
) -> list[str]:
    """Write the labels in `out` to the folder `output`, and return the files' paths within it.

    `docs/exports.md` describes the formats and options.
    """
    labels = [name.strip().lower() for names in as_names(label) for name in names.split(",")]
    _check(format, labels, least_confident, pad_seconds, max_seconds)
    with_voices = FORMATS[format].by_voice and not speech_spans
    tables = ("recordings", "segments", *["tags"] * with_voices)
    with connect(out, tables, timezone=timezone, frugal=True) as db:
        narrow(db, Selection(recording, station, since, until))
        mirror = Mirror.of(db, root)
        _choose(db, by_confidence=FORMATS[format].by_confidence, least_confident=least_confident)

        def shaped(labelled: Exported) -> Exported:
            spans = [s for s in labelled.spans if not labels or s.label in (*labels, *VOICES)]
            if with_voices:
                spans = by_voice(spans)
            if speech_spans:
                spans = spans_of_talk(
                    spans, labelled.duration_s, pad_s=pad_seconds, longest_s=max_seconds
                )
            return labelled._replace(spans=spans)

        chosen = _chosen(db, mirror, with_voices=with_voices)
        files = FORMATS[format].files(map(shaped, chosen), mirror, audio_url)
        at_once = 256 if FORMATS[format].extension else 1  # a file of many recordings is large
        return write_files(files, output, overwrite=overwrite, at_once=at_once)


def _check(format: str, labels: list[str], count: int | None, pad_s: float, most_s: float) -> None:
    if format not in FORMATS:
        raise UsageError(f"No format {format!r}. Choose from {', '.join(FORMATS)}.")
    if unknown := [label for label in labels if label not in SHOWN_LABELS]:
        raise UsageError(f"No label {unknown[0]!r}. Choose from {', '.join(SHOWN_LABELS)}.")
    if count is not None and count < 1:
        raise UsageError("--least-confident must be 1 or more.")
    if not (0 <= pad_s < 1e9 and 1 <= most_s < 1e9):
        raise UsageError("--pad-seconds must be 0 or more, and --max-seconds 1 or more.")


def _choose(db: DuckDBPyConnection, *, by_confidence: bool, least_confident: int | None) -> None:
    """Makes the table `chosen`: the recordings to export, each with its `place` in line."""
    [(failed,)] = db.sql("SELECT count(*) FROM recordings WHERE status = 'failed'").fetchall()
    if failed:
        log.warning("Recordings that failed have no labels to export: %d.", failed)
    confidences = "SELECT '' AS recording, NULL::DOUBLE AS confidence"
    if by_confidence or least_confident:
        confidences = """
            SELECT recording, round(weighted_avg(confidence, end_s - start_s), 4) AS confidence
            FROM segments SEMI JOIN recordings USING (recording)
            WHERE label != 'missing' GROUP BY recording"""
    db.execute(
        f"""CREATE TABLE chosen AS
        SELECT row_number() OVER (ORDER BY confidence, recording)::INT AS place,
               recording, duration_s, station, confidence
        FROM recordings LEFT JOIN ({confidences}) USING (recording)
        WHERE status != 'failed' ORDER BY place LIMIT ?""",
        [least_confident],
    )


def _chosen(db: DuckDBPyConnection, mirror: Mirror, *, with_voices: bool) -> Iterator[Exported]:
    # Names are settled among all recordings, so that they do not depend on the selection.
    everything = [
        name for (name,) in db.sql("SELECT recording FROM internal.recordings").fetchall()
    ]
    names = dict(zip(everything, mirror.names(everything), strict=True))
    chosen = db.sql("FROM chosen ORDER BY place").fetchall()
    voices = f"UNION ALL BY NAME SELECT *, tag AS label FROM tags WHERE tag IN {VOICES}"
    segments = db.sql(
        f"""SELECT place, start_s, end_s, label, segments.confidence
        FROM chosen LEFT JOIN (FROM segments {voices * with_voices}) AS segments USING (recording)
        ORDER BY place, start_s"""
    )
    rows = chain.from_iterable(
        zip(*batch.to_pydict().values(), strict=True) for batch in batches_of(segments)
    )
    for place, own_rows in groupby(rows, itemgetter(0)):
        _, recording, duration_s, station, confidence = chosen[place - 1]
        spans = [Span(*row[1:]) for row in own_rows if row[3]]
        yield Exported(recording, names[recording], duration_s, spans, station, confidence)
