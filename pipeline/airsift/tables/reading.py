"""The present state of an OUT: from its log or, where it has none, from its folders."""

import json
from collections import defaultdict
from typing import Any

from airsift.errors import AirsiftError, UsageError
from airsift.storage.locations import Location, PathOrUrl
from airsift.storage.retry import in_parallel
from airsift.tables import layout
from airsift.tables.part_file import FileFacts
from airsift.tables.parts import Part, check_version
from airsift.tables.registry import SCHEMAS
from airsift.tables.snapshot import Snapshot, latest_snapshot, moves_for

_TABLES_OF_FORMAT_1 = ("recordings", "segments", "features")


def open_tables(out: PathOrUrl | Location) -> Snapshot:
    """It can be read to the end while a job goes on committing."""
    out = Location.of(out)
    with out.reported("cannot be read"):
        snapshot = present_snapshot(out)
        if snapshot.settings is None and snapshot.parts:
            last = snapshot.parts[-1]
            last.read(out, next(iter(last.files)), ["recording"])  # refuses a newer format
        elif snapshot.settings is None and not (out / "recordings").info():
            raise UsageError(f"{out}: holds no airsift tables. Name the OUT of `airsift label`.")
    return snapshot


def present_snapshot(out: Location) -> Snapshot:
    if snapshot := latest_snapshot(out):
        return snapshot
    listed = _from_folders(out)
    return latest_snapshot(out) or listed  # a job may have begun to move parts meanwhile


def table_folders(out: Location, *, recursive: bool = False) -> dict[str, dict[str, FileFacts]]:
    """Every Parquet file in them, by its name and then its table."""

    def files_of(table: str) -> dict[str, int]:
        with (out / table).reported("cannot be listed"):
            return (out / table).files(recursive=recursive)

    found: dict[str, dict[str, FileFacts]] = defaultdict(dict)
    for table, files in zip(SCHEMAS, in_parallel(files_of, SCHEMAS), strict=True):
        for path, size in files.items():
            if path.endswith(".parquet") and not path.rpartition("/")[2].startswith("."):
                found[path.removesuffix(".parquet")][table] = FileFacts(size)
    return dict(sorted(found.items()))


def stored_settings(out: Location) -> dict[str, Any] | None:
    return _document(out / layout.SETTINGS, {"format_version"}, "Put back a copy of it.")


def _from_folders(out: Location) -> Snapshot:
    settings = stored_settings(out)
    if settings is None:  # tables that were copied alone, or that another tool rewrote
        found = table_folders(out, recursive=True)
        parts = [Part(name, files, version=1) for name, files in found.items()]
        return Snapshot(out, parts=parts)
    check_version(settings.pop("format_version"), out)
    advice = "Delete it and run the job again: what it was committing is labelled anew."
    journal = _document(out / layout.JOURNAL, {"add", "remove"}, advice) or defaultdict(list)
    found = table_folders(out)
    for path, size in (out / layout.STAGING).files().items():
        name, _, table = path.rpartition(".")
        if name in journal["add"]:
            found.setdefault(name, {})[table] = FileFacts(size)
    lost = dict.fromkeys(_TABLES_OF_FORMAT_1, FileFacts(0))
    # In format 1, `relabel` gave each part the name of the one that it came from.
    by_name = {
        name: Part(name, lost | files, version=1, origin=name)
        for name, files in found.items()
        if layout.PART_NAME.fullmatch(name)
    }
    removed = [by_name.pop(name) for name in journal["remove"] if name in by_name]
    moves = moves_for([by_name[name] for name in journal["add"] if name in by_name], removed)
    moves.append([(layout.JOURNAL, f"{layout.STAGING}/commit.json")])
    return Snapshot(out, settings=settings, parts=list(by_name.values()), moves=moves)


def _document(location: Location, keys: set[str], advice: str) -> dict[str, Any] | None:
    try:
        document = json.loads(location.read())
    except FileNotFoundError:
        return None
    except ValueError:
        document = None
    if not isinstance(document, dict) or not document.keys() >= keys:
        raise AirsiftError(f"{location}: this file is empty or damaged. {advice}")
    return document
