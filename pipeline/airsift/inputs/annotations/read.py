"""From whatever the user names to one `Annotated` per recording."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache

from airsift.errors import UsageError
from airsift.inputs.annotations.annotated import Annotated, Annotation, merge_marks
from airsift.inputs.annotations.folders import folder_marks, pair_marks
from airsift.inputs.annotations.label_studio import label_studio_marks
from airsift.inputs.annotations.lines import is_sidecar_sheet
from airsift.inputs.annotations.rttm import rttm_marks
from airsift.inputs.annotations.spelling import LabelMap, Spellings, class_key
from airsift.inputs.annotations.table import table_marks
from airsift.inputs.sheets import SHEET_SUFFIXES
from airsift.inputs.sources import Source, source_at
from airsift.inputs.walk import look_up
from airsift.labels import Label
from airsift.storage.locations import Location, PathOrUrl, locations_of
from airsift.storage.redaction import without_secrets
from airsift.storage.retry import in_parallel


def read_annotations(
    sources: PathOrUrl | Iterable[PathOrUrl | Location],
    *,
    label_map: LabelMap = None,
    must_exist: bool = True,
    tags: Collection[str] = (),
    any_class: bool = False,
) -> list[Annotated]:
    """In order of name. Raises UsageError, with the row, for the first thing that is wrong.

    Beside the labels, the annotations may name `tags`, or with `any_class` whatever they like.
    """
    spellings, locations = Spellings(label_map, tags, any_class=any_class), locations_of(sources)
    source_of = cache(lambda file: source_at(Location(file).resolved().text))
    short_names: dict[Source, str] = {}
    marks: dict[Source, list[Annotation]] = defaultdict(list)
    meanings: dict[Source, list[Label | str]] = defaultdict(list)
    for location in map(Location.as_input, locations):
        with location.reported("cannot be read"):
            folder, own_marks = _open(location, spellings)
            # A span of no length, such as Audacity's point label, says nothing of any time.
            for mark in (mark for mark in own_marks if mark.end > mark.start):
                if (meaning := spellings.meaning(mark.label, mark.where)) is None:
                    continue
                if (source := source_of(mark.file)) not in short_names:
                    below = Location(mark.file).path.removeprefix(f"{folder}/")
                    short_names[source] = without_secrets(below)
                marks[source].append(mark)
                meanings[source].append(meaning)
    if not marks:
        given = ", ".join(map(str, locations)) or "ANNOTATIONS"
        raise UsageError(f"{given}: no labelled time.")
    by_name = sorted(marks, key=lambda source: source.name)
    usual = _usual_spellings(one for source in by_name for one in meanings[source])
    annotated = [
        merge_marks(one, short_names[one], marks[one], [usual.get(m, m) for m in meanings[one]])
        for one in by_name
    ]
    return looked_up(annotated) if must_exist else annotated


def _usual_spellings(meanings: Iterable[Label | str]) -> dict[Label | str, str]:
    """A class goes by the way in which it is most often written."""
    counts = Counter(one for one in meanings if isinstance(one, str))
    usual = {class_key(name): name for name, _ in reversed(counts.most_common())}
    return {name: usual[class_key(name)] for name in counts}


def _open(location: Location, spellings: Spellings) -> tuple[str, Iterator[Annotation]]:
    """The folder that its file names start at, and its marks."""
    name, folder = str(location), posixpath.dirname(location.path)
    if name.lower().endswith(".rttm"):
        return folder, rttm_marks(location, spellings)
    if name.lower().endswith(SHEET_SUFFIXES) and not is_sidecar_sheet(location):
        return folder, table_marks(location)
    if name.lower().endswith(".json"):
        return folder, label_studio_marks(location, spellings)
    if not (details := location.info()):
        raise UsageError(f"{name}: no such file or folder.")
    if details["type"] == "directory":
        return location.path, folder_marks(location, spellings)
    return folder, pair_marks(location, spellings)


def looked_up(annotated: Sequence[Annotated]) -> list[Annotated]:
    found = in_parallel(lambda one: replace(one, source=look_up(one.source.location)[1]), annotated)
    if absent := [one for one in found if one.source.size is None]:
        first, others = absent[0], f", nor are {len(absent) - 1} more" if absent[1:] else ""
        raise UsageError(
            f"{first.where}: {first.recording} is not there ({first.source.version}){others}. "
            "A relative path starts at the annotations' own folder. For labels that `export` "
            "wrote, name their OUT with --stored or --audio-of."
        )
    return found
