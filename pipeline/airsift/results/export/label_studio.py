"""Tasks for Label Studio, with airsift's labels as predictions to correct."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from airsift.results.colours import COLOURS
from airsift.results.export.formats import Exported
from airsift.results.mirror import Mirror
from airsift.storage.locations import is_url

MOST_TASKS_A_FILE = 5000
"""Label Studio refuses files of over 200 MB. This many hours of radio take about 90 MB."""

LOCAL_FILES = "/data/local-files/?d="
"""Label Studio serves files below its LOCAL_FILES_DOCUMENT_ROOT at this address."""

CONFIG = (
    '<View>\n  <Labels name="label" toName="audio">\n'
    + "".join(f'    <Label value="{name}" background="{c}"/>\n' for name, c in COLOURS.items())
    + '  </Labels>\n  <Audio name="audio" value="$audio"/>\n</View>\n'
)


def task_files(
    recordings: Iterable[Exported], mirror: Mirror, audio_url: str | None
) -> Iterator[tuple[str, str]]:
    """The name and text of each file: tasks.json, tasks-2.json and so on, and the interface."""
    tasks = (json.dumps(_task(labelled, mirror, audio_url)) for labelled in recordings)
    batches = iter(lambda: ",\n".join(islice(tasks, MOST_TASKS_A_FILE)), "")
    for number, batch in enumerate(batches, 1):
        yield f"tasks-{number}.json" if number > 1 else "tasks.json", f"[\n{batch}\n]\n"
    yield "config.xml", CONFIG


def _task(labelled: Exported, mirror: Mirror, audio_url: str | None) -> dict[str, Any]:
    audio = recording = labelled.recording
    if audio_url or not is_url(recording):
        audio = mirror.address(recording, audio_url or LOCAL_FILES)
    regions = [
        {
            "id": f"s{number}",
            "from_name": "label",
            "to_name": "audio",
            "type": "labels",
            "original_length": labelled.duration_s,
            "value": {"start": start_s, "end": end_s, "labels": [label]},
            **({} if confidence is None else {"score": confidence}),
        }
        for number, (start_s, end_s, label, confidence) in enumerate(labelled.spans)
    ]
    prediction = {"model_version": "airsift", "score": labelled.confidence, "result": regions}
    return {
        "data": {"audio": audio, "recording": recording, "station": labelled.station or ""},
        "predictions": [prediction],
    }
