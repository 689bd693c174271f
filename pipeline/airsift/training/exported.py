"""Finding the audio of annotations, some of which may be a folder that `export` wrote."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from airsift.inputs.annotations import Annotated, looked_up
from airsift.inputs.sources import source_at
from airsift.inputs.walk import look_up
from airsift.storage.locations import Location
from airsift.tables.layout import EXPORTED_FROM
from airsift.tables.matching import find_recordings
from airsift.tables.reading import open_tables


def with_audio(annotated: Sequence[Annotated], given: Sequence[Location]) -> list[Annotated]:
    """Exported labels have no audio beside them, but their OUT knows where it is."""
    found = {one.recording: one for one in annotated}
    for out in dict.fromkeys(out for location in given for out in _origins(location)):
        absent = [one for one in found.values() if look_up(one.source.location)[1].size is None]
        for name, one in (find_recordings(open_tables(out), absent) if absent else {}).items():
            group = name if one.group == one.recording else one.group
            found[one.recording] = replace(one, source=source_at(name), group=group)
    return looked_up([*found.values()])


def _origins(annotations: Location) -> Iterator[str]:
    """A part of an export may be named, so the folders above it are looked in too."""
    if not annotations.is_local:
        folders = [annotations]
    else:
        steps = annotations.resolved().text.split("/")
        folders = [Location("/".join(steps[:depth])) for depth in range(len(steps), 1, -1)]
    for marker in (folder / EXPORTED_FROM for folder in folders):
        with contextlib.suppress(OSError):
            yield marker.failing_fast().read().decode().strip()
            return
