"""Manifests: tables that list recordings, and perhaps their station and air time."""

import os
from collections.abc import Iterator

from airsift.errors import UsageError
from airsift.inputs.dates import FIRST_YEAR, DateReader, has_clock, is_air_time
from airsift.inputs.path_pattern import OnAir
from airsift.inputs.sheets import SHEET_SUFFIXES, Row, beside, read_sheet
from airsift.inputs.zones import zone_named
from airsift.storage.locations import Location

MANIFEST_SUFFIXES = (*SHEET_SUFFIXES, ".txt")
COLUMNS = {
    "file": ("recording", "path", "file_path", "filepath", "url", "uri", "file_name", "filename"),
    "station": ("station_name", "call_sign", "callsign", "channel", "service"),
    "aired_at": (
        *("airedat", "aired", "aired_on", "air_date", "broadcast_at", "broadcast_date"),
        *("date_time", "datetime", "timestamp", "date", "air_time", "start_time"),
    ),
    # The time of day, where it has a column of its own.
    "time": ("air_time", "broadcast_time", "start_time"),
}
_UNKNOWN = {"", "-", "n/a", "na", "nan", "nat", "none", "null", "unknown", "#n/a"}


def read_manifest(location: Location, timezone: str | None = None) -> Iterator[tuple[str, OnAir]]:
    """Stream each row's recording, as an absolute path or a URL, and what the row says of it.

    Times that name no zone are in `timezone` (default UTC).
    """
    read_date = DateReader(
        zone_named(timezone), lambda: (row.cells["aired_at"] for row in _rows(location))
    )
    table = Location(location.path if location.is_local else str(location))
    for row in _rows(location):
        file, station, aired_at = row.cells["file"], row.cells["station"], _aired_at(row)
        if file is None:
            raise row.error("the file is empty. Fill it in, or remove the row.")
        try:
            instant = None if aired_at is None else read_date(aired_at)
            if instant and not is_air_time(instant):
                cause = f"{aired_at} lies in the future, or before {FIRST_YEAR}"
                raise ValueError(f"{cause}. Correct it, or leave it empty.")
        except ValueError as error:
            raise row.error(str(error)) from None
        on_air = OnAir(None if station is None else str(station), instant)
        yield os.path.expanduser(beside(table, str(file))), on_air


def manifest_has(location: Location, column: str) -> bool:
    """Whether a manifest that can be read has a `station` or an `aired_at` column."""
    try:
        next(read_sheet(location, COLUMNS, required=("file", column)), None)
    except UsageError:
        return False
    return True


def _rows(location: Location) -> Iterator[Row]:
    return read_sheet(location, COLUMNS, required=("file",))


def _aired_at(row: Row) -> object | None:
    value, clock = row.cells["aired_at"], row.cells["time"]
    if value is None or (isinstance(value, str | float) and str(value).lower() in _UNKNOWN):
        return None
    if clock is None or clock == value:
        return value
    day = str(value).removesuffix(" 00:00:00")
    return value if has_clock(day) else f"{day} {clock}"
