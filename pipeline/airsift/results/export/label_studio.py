"""Tasks for Label Studio, with airsift's labels and tags as predictions to correct."""

import json
import logging
import posixpath
from collections.abc import Iterable, Iterator
from itertools import chain, cycle, islice
from typing import Any
from xml.sax.saxutils import quoteattr

from airsift.results.colours import COLOURS
from airsift.results.export.formats import clock, one_line
from airsift.results.export.shaping import SHIPPED_TAGS, Exported, Span
from airsift.results.mirror import Mirror
from airsift.storage.locations import is_url

MOST_BYTES_A_FILE = 100_000_000
"""Label Studio refuses files of over 250 MB."""
MOST_TASKS_A_FILE = 5000

LOCAL_FILES = "/data/local-files/?d="
"""Label Studio serves files below its LOCAL_FILES_DOCUMENT_ROOT at this address."""

_TAG_COLOURS = ("#d55e00", "#6f4e9c", "#8c6d31", "#b2182b", "#1b7837", "#5f6b7a")
_STRETCHES_NAMED = 5

log = logging.getLogger("airsift")


def task_files(
    recordings: Iterable[Exported], mirror: Mirror, audio_url: str | None
) -> Iterator[tuple[str, str]]:
    """The name and text of each file: tasks.json, tasks-2.json and so on, and the interface."""
    first = list(islice(recordings := iter(recordings), 1))
    # It serves only files in a storage, and a storage must lie strictly below the document root.
    top = mirror.root.rstrip("/") or "/"
    served = Mirror(posixpath.join(posixpath.dirname(top), ""))
    if first and not (audio_url or is_url(first[0].recording)):
        log.info(
            "To play the audio, start Label Studio with LOCAL_FILES_SERVING_ENABLED=true and "
            "LOCAL_FILES_DOCUMENT_ROOT=%s, and give the project a Local files storage at %s.",
            posixpath.dirname(top),
            top if top != "/" else "each folder of recordings",
        )

    def task(labelled: Exported) -> str:
        audio = labelled.recording
        if audio_url:
            audio = mirror.address(audio, audio_url)
        elif not is_url(audio):
            audio = served.address(audio, LOCAL_FILES)
        return json.dumps(_task(labelled, audio))

    tasks = map(task, chain(first, recordings))
    for number, batch in enumerate(iter(lambda: ",\n".join(_one_file(tasks)), ""), 1):
        yield f"tasks-{number}.json" if number > 1 else "tasks.json", f"[\n{batch}\n]\n"
    yield "config.xml", _interface(first[0].tags if first else ())


def _one_file(tasks: Iterator[str]) -> Iterator[str]:
    size = 0
    for task in islice(tasks, MOST_TASKS_A_FILE):
        yield task
        if (size := size + len(task)) > MOST_BYTES_A_FILE:
            return


def _interface(tags: Iterable[str]) -> str:
    controls = {"label": COLOURS, "tag": dict(zip(map(one_line, tags), cycle(_TAG_COLOURS)))}
    lines = ['<Text name="hint" value="$least_certain"/>']
    for control, colours in controls.items():
        if colours:
            lines += [f'<Labels name="{control}" toName="audio">']
            lines += [f'  <Label {_named(name)} background="{c}"/>' for name, c in colours.items()]
            lines += ["</Labels>"]
    lines += ['<Audio name="audio" value="$audio"/>']
    return "<View>\n" + "".join(f"  {line}\n" for line in lines) + "</View>\n"


def _named(name: str) -> str:
    """`$word` in a value stands for a field of the task. An alias is what results hold."""
    shown = name.replace("$", "\N{FULLWIDTH DOLLAR SIGN}")
    return f"value={quoteattr(shown)}" + f" alias={quoteattr(name)}" * (shown != name)


def _task(labelled: Exported, audio: str) -> dict[str, Any]:
    spans = [("label", span) for span in labelled.spans]
    spans += [("tag", span) for tagged in labelled.tags.values() for span in tagged]
    spans.sort(key=lambda pair: _doubt(*pair))
    regions = [
        {
            "id": f"s{number}",
            "from_name": control,
            "to_name": "audio",
            "type": "labels",
            "original_length": labelled.duration_s,
            "value": {"start": start_s, "end": end_s, "labels": [one_line(label)]},
            **({} if confidence is None else {"score": confidence}),
        }
        for number, (control, (start_s, end_s, label, confidence)) in enumerate(spans)
    ]
    hint = "; ".join(
        f"{one_line(label)} at {clock(round(start_s * 1000))[:-2]} ({confidence:.2f})"
        for _, (start_s, _, label, confidence) in spans[:_STRETCHES_NAMED]
        if confidence is not None
    )
    data = {"audio": audio, "recording": labelled.recording, "station": labelled.station or ""}
    prediction = {"model_version": "airsift", "score": labelled.confidence, "result": regions}
    return {
        "data": data | {"least_certain": hint and f"Least certain: {hint}"},
        "predictions": [prediction],
    }


def _doubt(control: str, span: Span) -> tuple[bool, float]:
    """The user's own classes come first, and then the rest, each from the least certain."""
    return control == "label" or span.label in SHIPPED_TAGS, span.confidence or 0
