"""Finding parts that are lost or damaged, and saving what is left of them."""

import random
from collections.abc import Collection

from airsift.storage.locations import Location
from airsift.storage.retry import in_parallel
from airsift.tables import layout
from airsift.tables.part_file import DamagedPartError
from airsift.tables.parts import Part, stage
from airsift.tables.reading import table_folders
from airsift.tables.recordings import from_segments, to_label_again
from airsift.tables.registry import SCHEMAS
from airsift.tables.rows import completed
from airsift.tables.snapshot import Snapshot


def find_damage(snapshot: Snapshot, *, read_bytes: float) -> dict[str, dict[str, str]]:
    """Messages by part and table. Checks each file's size, and reads a sample of `read_bytes`."""
    listed = table_folders(snapshot.out, recursive=snapshot.settings is None)
    files = [(part, table) for part in snapshot.parts for table in part.files]
    suspects = []
    for part, table in random.sample(files, len(files)):
        size, found = part.files[table].size, listed.get(part.name, {}).get(table)
        read_bytes -= size
        if read_bytes > 0 or not found or found.size != size:
            suspects.append((part, table))

    def fault_of(file: tuple[Part, str]) -> str | None:
        part, table = file
        try:
            if part.files[table].checksums is None:
                part.read(snapshot.out, table)
            else:
                part.file(snapshot.out, table).read()
        except DamagedPartError as error:
            return str(error)
        return None

    damage: dict[str, dict[str, str]] = {}
    for (part, table), fault in zip(suspects, in_parallel(fault_of, suspects), strict=True):
        if fault:
            damage.setdefault(part.name, {})[table] = fault
    return dict(sorted(damage.items()))


def salvage(out: Location, part: Part, lost: Collection[str]) -> Part | None:
    """Stages the tables that are whole, with every recording marked to be labelled again.

    So their labels last even if their audio is gone, or is not among this job's inputs.
    """
    rows = {table: schema.empty_table() for table, schema in SCHEMAS.items()}
    whole = {"recordings"} if "segments" in lost else part.files.keys()
    rows |= {table: part.read(out, table) for table in whole if table not in lost}
    if "recordings" in lost:
        rows["recordings"] = from_segments(rows["segments"])
    cause = (
        f"its rows in {' and '.join(sorted(lost))} were lost, so it has to be labelled again "
        f"(what was left is in {layout.DAMAGED}/{part.name}.*)"
    )
    recordings = to_label_again(rows["recordings"], cause)
    return stage(out, completed(recordings, rows)) if len(recordings) else None
