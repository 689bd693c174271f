"""Labels as files for other programs, or the audio as clips, in a tree that mirrors the input."""

from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from airsift.errors import UsageError
from airsift.results.export.chosen import as_stored, choose, chosen, confidences, stored_tags
from airsift.results.export.content import Content
from airsift.results.export.levels import with_levels
from airsift.results.export.saving import Written, write_files
from airsift.results.export.shaping import SHIPPED_TAGS
from airsift.results.mirror import Mirror
from airsift.results.query.database import connect
from airsift.results.query.selection import Names, Selection, as_names
from airsift.storage.locations import PathOrUrl

if TYPE_CHECKING:
    from airsift.engine.cluster import Client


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
    tag: Names = None,
    with_tags: bool = False,
    speech_spans: bool = False,
    pad_seconds: float = 0.5,
    max_seconds: float = 30.0,
    root: PathOrUrl | None = None,
    audio_url: str | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    client: "Client | None" = None,
    progress: bool = True,
) -> Written:
    """Write the labels in `out`, or clips of the audio, to the folder `output`.

    Returns the list of the files' paths within it. A recording whose clips cannot be cut raises
    nothing, and is in that list's `failed`. `docs/exports.md` describes the formats and options.
    """
    labels = [name.strip().lower() for names in as_names(label) for name in names.split(",")]
    content = Content(
        format, labels, as_names(tag), with_tags, speech_spans, pad_seconds, max_seconds
    )
    if least_confident is not None and least_confident < 1:
        raise UsageError("--least-confident must be 1 or more.")
    tables = ["recordings", "segments"]
    tables += ["tags"] * bool(content.tags_needed or content.tags_beside_labels)
    tables += ["scores", "features"] * speech_spans
    selection = Selection(recording, station, since, until)
    with connect(out, tables, timezone=timezone, only_for=selection) as db:
        mirror = Mirror.of(db, root)
        content, tags = _choose(db, content, least_confident)
        found = chosen(db, mirror, tags)
        pairs = with_levels(db, found) if speech_spans else ((one, None) for one in found)
        shaped = (content.of(*pair) for pair in pairs)
        if content.format.writer:
            files = content.format.files(shaped, mirror, audio_url)
            at_once = 256 if content.format.extension else 1  # a file of many recordings is large
            return write_files(files, output, overwrite=overwrite, at_once=at_once)

        from airsift.engine.cluster import Cluster
        from airsift.results.export.clips import ClipExport

        cluster = Cluster(workers, scheduler, client)
        clips = ClipExport(db, shaped, output, format, with_missing="missing" in labels)
    return clips.run(cluster, overwrite=overwrite, progress=progress)


def _choose(
    db: DuckDBPyConnection, content: Content, count: int | None
) -> tuple[Content, list[str]]:
    """Makes the table `chosen`. Gives `content` with its tags as stored, and the tags to read."""
    stored = stored_tags(db) if content.tags or content.tags_beside_labels else []
    content = replace(content, tags=as_stored(content.tags, stored))
    ranking = confidences(content.labels, content.tags) if count else None
    if content.format.for_review:
        # A tagger would learn any tag that comes back, so shipped ones go only when asked for.
        own = [tag for tag in stored if tag not in SHIPPED_TAGS]
        stored = stored if content.with_tags else own
        ranking = confidences(content.labels, content.tags or ([] if content.labels else own))
    choose(db, ranking, count)
    return content, content.tags_needed or stored
