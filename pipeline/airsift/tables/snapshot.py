"""One whole state of all tables, and the log that holds the latest few."""

import gzip
import json
import re
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from airsift.errors import AirsiftError
from airsift.inputs.air_time_rules import AirTimeRules, Rule
from airsift.storage.locations import Location
from airsift.tables import layout
from airsift.tables.coverage import Coverage
from airsift.tables.part_file import FileFacts
from airsift.tables.parts import Part, check_version, read_parts
from airsift.tables.registry import FORMAT_VERSION, SPAN_TABLES

Moves = list[list[tuple[str, str]]]
"""Paths below OUT, from and to. One list is finished before the next is begun."""

_ENTRY = re.compile(r"(\d+)/snapshot\.json\.gz")


@dataclass(frozen=True)
class Snapshot:
    out: Location
    number: int = 0
    """Its place in the log. 0 for tables that have no log."""
    job: str = ""
    settings: dict[str, Any] | None = None
    parts: list[Part] = field(default_factory=list)
    moves: Moves = field(default_factory=list)
    """What makes the folders match `parts`. They may be done already, and can be done again."""
    replaced: dict[str, float] = field(default_factory=dict)
    """When each earlier part was replaced. It is kept for a while, for readers of older states."""

    def read(self, table: str, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        return read_parts(self.out, self.parts, table, columns)

    def air_time_rules(self) -> AirTimeRules:
        if not self.parts:
            return AirTimeRules({"": Rule(timezone="UTC")})
        return AirTimeRules((self.settings or {}).get(layout.AIR_TIME_RULES, {}))

    def append_to_log(self) -> bool:
        """False if its number is taken, which is how the store itself refuses a replaced job."""
        parts = [part._replace(staged=False)._asdict() for part in self.parts]
        document = vars(self) | {"out": None, "parts": parts, "format_version": FORMAT_VERSION}
        data = gzip.compress(json.dumps(document).encode(), 1, mtime=0)
        return _entry(self.out, self.number).create(data)


def entry_number(name: str) -> int:
    """Of a file in the log's folder; 0 for one that is no entry."""
    return int(found[1]) if (found := _ENTRY.fullmatch(name)) else 0


def latest_snapshot(out: Location) -> Snapshot | None:
    """None if OUT has no log."""
    while number := max(map(entry_number, (out.failing_fast() / layout.LOG).files()), default=0):
        try:
            document = json.loads(gzip.decompress(_entry(out, number).read()))
        except FileNotFoundError:  # a job has moved on since the listing
            continue
        except gzip.BadGzipFile, zlib.error, EOFError, ValueError:
            raise AirsiftError(
                f"{_entry(out, number)}: this list of parts is empty or damaged. Delete the folder "
                f"{out / layout.LOG} and run the job again: it makes a new list from the tables."
            ) from None
        check_version(document.pop("format_version"), out)
        return Snapshot(**document | {"out": out, "parts": list(map(_part, document["parts"]))})
    return None


def _part(saved: dict[str, Any]) -> Part:
    files = {table: FileFacts(*facts) for table, facts in saved["files"].items()}
    coverage = saved.get("coverage") and Coverage(*saved["coverage"])
    return Part(**saved)._replace(files=files, coverage=coverage)


def moves_for(
    add: Sequence[Part], remove: Sequence[Part], *, remove_to: str = layout.REPLACED
) -> Moves:
    """Old rows go before new ones come, and no `recordings` row is ever without its others."""

    def moves(parts: Sequence[Part], tables: Collection[str], *folders: str | None) -> list[Any]:
        files = ((table, part.name) for part in parts for table in tables if table in part.files)
        return [tuple(layout.part_path(*file, folder) for folder in folders) for file in files]

    return [
        moves(remove, ["recordings"], None, remove_to),
        moves(remove, SPAN_TABLES, None, remove_to),
        moves(add, SPAN_TABLES, layout.STAGING, None),
        moves(add, ["recordings"], layout.STAGING, None),
    ]


def _entry(out: Location, number: int) -> Location:
    return out / f"{layout.LOG}/{number:012}/snapshot.json.gz"
