"""Corrections in Label Studio's JSON export."""

import json
import logging
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qs, urlsplit

from airsift.errors import UsageError
from airsift.inputs.annotations.annotated import Annotation
from airsift.inputs.annotations.times import TimeReader
from airsift.inputs.sheets import beside, opened
from airsift.storage.locations import Location

CONTROL = "label"
_LOCAL_FILES = "/data/local-files/"

log = logging.getLogger("airsift")


def label_studio_marks(location: Location) -> Iterator[Annotation]:
    """Only what a person submitted counts: never predictions, drafts or skipped tasks."""
    name = str(location)
    with opened(location) as file:
        text = file.read().decode("utf-8-sig")
    where, untouched = name, 0
    try:
        tasks = json.loads(text)
        for number, task in enumerate([tasks] if isinstance(tasks, dict) else tasks, start=1):
            where = f"{name}, task {number}"
            marks = list(_task_marks(task, location, where))
            untouched += not marks
            yield from marks
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UsageError(
            f"{where}: not as Label Studio exports it ({error!r}). Export as JSON, not JSON-MIN."
        ) from None
    if untouched:
        log.warning("%s: %d tasks have no submitted labels, and are left out.", name, untouched)


def _task_marks(task: dict[str, Any], location: Location, where: str) -> Iterator[Annotation]:
    file = task["data"].get("recording") or task["data"]["audio"]
    if file.startswith(_LOCAL_FILES):
        file = parse_qs(urlsplit(file).query)["d"][0]
    submitted = [one for one in task.get("annotations", ()) if not one.get("was_cancelled")]
    if not submitted:
        return
    latest = max(reversed(submitted), key=lambda one: one.get("updated_at") or "")
    times = TimeReader((), separator="")
    regions = [region for region in latest["result"] if "labels" in region.get("value", ())]
    # A project may have further controls, for speakers say, or call its only one something else.
    for region in [one for one in regions if one.get("from_name") == CONTROL] or regions:
        value = region["value"]
        span = times.span(value["start"], value["end"], where)
        for label in value["labels"]:
            yield Annotation(where, beside(location, file), *span, label)
