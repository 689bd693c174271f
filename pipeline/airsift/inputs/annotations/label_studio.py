"""Corrections in Label Studio's JSON export."""

import json
import logging
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from airsift.errors import UsageError
from airsift.inputs.annotations.annotated import Annotation
from airsift.inputs.annotations.neighbours import Neighbours
from airsift.inputs.annotations.spelling import Spellings
from airsift.inputs.annotations.times import TimeReader
from airsift.inputs.sheets import beside, opened
from airsift.storage.locations import Location

CONTROL = "label"
_LOCAL_FILES = "/data/local-files/"
_UPLOAD = re.compile(r"(?:https?://[^/]+)?/data/upload/(?:\d+/)?(?:[0-9a-f]{8}-)?([^/]+)")
"""Below the project's number, an upload has its own name after a random prefix."""

log = logging.getLogger("airsift")


def label_studio_marks(location: Location, spellings: Spellings) -> Iterator[Annotation]:
    """Only what a person submitted counts: never predictions, drafts or skipped tasks."""
    name = str(location)
    with opened(location) as file:
        text = file.read().decode("utf-8-sig")
    where, untouched, neighbours = name, 0, Neighbours(location)
    try:
        tasks = json.loads(text)
        for number, task in enumerate([tasks] if isinstance(tasks, dict) else tasks, start=1):
            where = f"{name}, task {number}"
            audio = _file_of(task["data"], location, neighbours)
            marks = list(_task_marks(task, audio, spellings, where))
            untouched += not marks
            yield from marks
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UsageError(
            f"{where}: not as Label Studio exports it ({error!r}). Export as JSON, not JSON-MIN."
        ) from None
    if untouched:
        log.warning("%s: %d tasks have no submitted labels, and are left out.", name, untouched)


def _file_of(data: dict[str, Any], location: Location, neighbours: Neighbours) -> str:
    file = data.get("recording") or data["audio"]
    if upload := _UPLOAD.fullmatch(file):
        return neighbours.find(unquote(upload[1]))
    if urlsplit(file).path == _LOCAL_FILES:
        file = parse_qs(urlsplit(file).query)["d"][0]
    return beside(location, file)


def _task_marks(
    task: dict[str, Any], file: str, spellings: Spellings, where: str
) -> Iterator[Annotation]:
    submitted = [one for one in task.get("annotations", ()) if not one.get("was_cancelled")]
    if not submitted:
        return
    latest = max(reversed(submitted), key=lambda one: one.get("updated_at") or "")
    times = TimeReader((), separator="")
    regions = [region for region in latest["result"] if "labels" in region.get("value", ())]
    # A project may have further controls, for speakers say, or call its only one something else.
    takes_all = spellings.any_class or all(one.get("from_name") != CONTROL for one in regions)
    for region in regions:
        value = region["value"]
        for label in value["labels"]:
            if takes_all or region.get("from_name") == CONTROL or spellings.is_tag(label):
                span = times.span(value["start"], value["end"], where)
                yield Annotation(where, file, *span, label)
