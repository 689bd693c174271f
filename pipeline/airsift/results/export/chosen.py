"""The recordings that an export takes, in order, with their rows."""

import logging
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from operator import itemgetter

from duckdb import DuckDBPyConnection

from airsift.errors import UsageError
from airsift.results.export.shaping import SHIPPED_TAGS, Exported, Span
from airsift.results.mirror import Mirror
from airsift.results.query.database import batches_of
from airsift.results.query.selection import listed

_MOST_TAGS_NAMED = 50

log = logging.getLogger("airsift")


def stored_tags(db: DuckDBPyConnection) -> list[str]:
    """Of all recordings, so that a file's tiers do not depend on the selection."""
    found = db.sql("SELECT tag FROM tags UNION SELECT tag FROM internal.unopened ORDER BY tag")
    return [tag for (tag,) in found.fetchall() if tag is not None]


def as_stored(asked: Sequence[str], stored: Sequence[str]) -> list[str]:
    """Keyboards code accents in two ways. A shipped tag that was never heard is no mistake."""
    known = [*stored, *(tag for tag in SHIPPED_TAGS if tag not in stored)]
    spelling = {unicodedata.normalize("NFC", tag): tag for tag in known} | {t: t for t in known}
    found = [spelling.get(tag) or spelling.get(unicodedata.normalize("NFC", tag)) for tag in asked]
    if None in found:
        names = ", ".join(map(repr, known[:_MOST_TAGS_NAMED]))
        raise UsageError(f"Nothing has the tag {asked[found.index(None)]!r}. Choose from {names}.")
    return list(dict.fromkeys(filter(None, found)))


def confidences(labels: Sequence[str], tags: Sequence[str]) -> str:
    """SQL for how sure the model is of each recording: of its least certain stretch of `tags`,
    or else of its labels on average."""
    if tags:
        return f"SELECT recording, min(confidence) AS confidence FROM {_only(tags)} GROUP BY ALL"
    return f"""
        SELECT recording, round(weighted_avg(confidence, end_s - start_s), 4) AS confidence
        FROM segments SEMI JOIN recordings USING (recording)
        WHERE {f"label IN {listed(labels)}" if labels else "label != 'missing'"} GROUP BY ALL"""


def choose(db: DuckDBPyConnection, ranking: str | None, count: int | None) -> None:
    """Makes the table `chosen`: the recordings to export, each with its `place` in line."""
    [(failed,)] = db.sql("SELECT count(*) FROM recordings WHERE status = 'failed'").fetchall()
    if failed:
        log.warning("Recordings that failed have no labels to export: %d.", failed)
    ranking = ranking or "SELECT '' AS recording, NULL::DOUBLE AS confidence"
    db.execute(
        f"""CREATE TABLE chosen AS
        SELECT row_number() OVER (ORDER BY confidence, recording)::INT AS place,
               recording, duration_s, station, confidence,
               aired_at, track, channels, source_size, source_version
        FROM recordings LEFT JOIN ({ranking}) USING (recording)
        WHERE status != 'failed' ORDER BY place LIMIT ?""",
        [count],
    )


def chosen(db: DuckDBPyConnection, mirror: Mirror, tags: Sequence[str]) -> Iterator[Exported]:
    # Names are settled among all recordings, so that they do not depend on the selection.
    everything = [name for name, _ in db.sql("FROM internal.every_recording").fetchall()]
    names = dict(zip(everything, mirror.names(everything), strict=True))
    facts = db.sql(
        "SELECT recording, duration_s, station, confidence FROM chosen ORDER BY place"
    ).fetchall()
    tagged = f"UNION ALL BY NAME SELECT *, tag AS label, true AS is_tag FROM {_only(tags)}"
    spans = db.sql(
        f"""SELECT place, is_tag, start_s, end_s, label, spans.confidence
        FROM chosen LEFT JOIN (SELECT *, false AS is_tag FROM segments {tagged if tags else ""})
        AS spans USING (recording) ORDER BY place, start_s"""
    )
    rows = chain.from_iterable(
        zip(*batch.to_pydict().values(), strict=True) for batch in batches_of(spans)
    )
    for place, own_rows in groupby(rows, itemgetter(0)):
        recording, duration_s, station, confidence = facts[place - 1]
        segments, by_tag = list[Span](), {tag: list[Span]() for tag in tags}
        for _, is_tag, start_s, end_s, label, sureness in own_rows:
            if label:
                (by_tag[label] if is_tag else segments).append(
                    Span(start_s, end_s, label, sureness)
                )
        yield Exported(
            recording, names[recording], duration_s, segments, by_tag, station, confidence
        )


def _only(tags: Sequence[str]) -> str:
    return f"(FROM tags WHERE tag IN {listed(tags)})"
