"""One recording's labels, as the text of a file that another program opens."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

from airsift.labels import ANY_MUSIC, ANY_SPEECH
from airsift.results.export.shaping import VOICES, Span, renamed

_INA_NAMES = {
    **dict.fromkeys(ANY_SPEECH, "speech"),
    **{tag: tag.removesuffix("_voice") for tag in VOICES},
    "music": "music",
    "noise": "noise",
    **dict.fromkeys(("silence", "missing"), "noEnergy"),
}


class Exported(NamedTuple):
    recording: str
    name: str
    """Its path in the exported tree, with no extension."""
    duration_s: float
    spans: list[Span]
    station: str | None
    confidence: float | None


def audacity(labelled: Exported) -> str:
    return _tabbed(labelled.spans)


def mirex(labelled: Exported) -> str:
    speech = renamed(labelled.spans, dict.fromkeys(ANY_SPEECH, "speech"))
    music = renamed(labelled.spans, dict.fromkeys(ANY_MUSIC, "music"))
    return _tabbed(sorted(speech + music))


def ina(labelled: Exported) -> str:
    return "labels\tstart\tstop\n" + "".join(
        f"{label}\t{round(start_s, 6)}\t{round(end_s, 6)}\n"
        for start_s, end_s, label, _ in renamed(labelled.spans, _INA_NAMES)
    )


def textgrid(labelled: Exported) -> str:
    """Praat's long form. A tier has no holes: time that was left out has empty text."""
    intervals, reached_s, duration_s = [], 0.0, round(labelled.duration_s, 6)
    for start_s, end_s, label, _ in [*labelled.spans, Span(duration_s, duration_s, "")]:
        for edge_s, text in ((round(start_s, 6), ""), (round(end_s, 6), label)):
            if edge_s > reached_s:
                intervals.append((reached_s, edge_s, text))
                reached_s = edge_s
    head = (
        'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
        f"xmin = 0\nxmax = {duration_s:.6f}\ntiers? <exists>\nsize = 1\nitem []:\n"
        '    item [1]:\n        class = "IntervalTier"\n        name = "label"\n'
        f"        xmin = 0\n        xmax = {duration_s:.6f}\n"
        f"        intervals: size = {len(intervals)}\n"
    )
    return head + "".join(
        f"        intervals [{number}]:\n            xmin = {start_s:.6f}\n"
        f'            xmax = {end_s:.6f}\n            text = "{text}"\n'
        for number, (start_s, end_s, text) in enumerate(intervals, 1)
    )


def rttm(labelled: Exported) -> str:
    # Escaped as in a URL, so that `a b` and `a_b` keep different ids.
    file_id = re.sub(r'[\s%";#\x00-\x1f]', lambda found: quote(found[0]), labelled.name)
    return "".join(
        f"SPEAKER {file_id} 1 {start / 1000:.3f} {(end - start) / 1000:.3f} "
        f"<NA> <NA> {label} <NA> <NA>\n"
        for start, end, label in _in_milliseconds(labelled.spans)
    )


def vtt(labelled: Exported) -> str:
    return "WEBVTT\n" + "".join(
        f"\n{_clock(start)} --> {_clock(end)}\n{label}\n"
        for start, end, label in _in_milliseconds(labelled.spans)
    )


def _tabbed(spans: Iterable[Span]) -> str:
    return "".join(f"{start_s:.6f}\t{end_s:.6f}\t{label}\n" for start_s, end_s, label, _ in spans)


def _in_milliseconds(spans: Iterable[Span]) -> list[tuple[int, int, str]]:
    rounded = ((round(start * 1000), round(end * 1000), label) for start, end, label, _ in spans)
    return [(start, end, label) for start, end, label in rounded if end > start]


def _clock(ms: int) -> str:
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}.{ms % 1000:03}"
