"""NIST's RTTM, as diarisation tools and `airsift export` write it."""

import io
from collections.abc import Iterator
from urllib.parse import unquote

from airsift.errors import UsageError
from airsift.inputs.annotations.annotated import Annotation
from airsift.inputs.annotations.neighbours import Neighbours
from airsift.inputs.annotations.spelling import Spellings
from airsift.inputs.annotations.times import TimeReader
from airsift.inputs.sheets import opened
from airsift.labels import Label
from airsift.storage.locations import Location

_NON_SPEECH = {"music": Label.MUSIC, "noise": Label.NOISE}


def rttm_marks(
    location: Location, spellings: Spellings, audio: str | None = None
) -> Iterator[Annotation]:
    """A file of one recording goes with `audio`, if there is any, whatever it calls that."""
    with opened(location) as file:
        lines = enumerate(io.TextIOWrapper(file, encoding="utf-8-sig"), start=1)
        rows = {f"{location}, row {number}": line.split() for number, line in lines}
    rows = {w: c for w, c in rows.items() if c and c[0].upper() in ("SPEAKER", "NON-SPEECH")}
    if short := next((where for where, cells in rows.items() if len(cells) < 8), None):
        raise UsageError(f"{short}: expected `SPEAKER file 1 start duration <NA> <NA> name`.")
    names, neighbours = {cells[1] for cells in rows.values()}, Neighbours(location)
    files = {n: audio if audio and len(names) == 1 else neighbours.find(unquote(n)) for n in names}
    times = TimeReader((cell for cells in rows.values() for cell in cells[3:5]), separator="")
    for where, (kind, name, _, start, duration, _, subtype, label, *_) in rows.items():
        label = unquote(label)
        if kind.upper() != "SPEAKER":
            label = _NON_SPEECH.get(subtype.lower(), Label.NOISE).text
        elif label == "<NA>" or not (spellings.any_class or (label in spellings and label[1:])):
            label = Label.SPEECH.text  # a speaker, whose name may well be "M"
        start_s = times.seconds(start, "start", where)
        end_s = round(start_s + times.seconds(duration, "duration", where), 6)
        yield Annotation(where, files[name], start_s, end_s, label)
