"""One recording's labels and tags, as the text of a file that another program opens."""

import html
import re
from collections.abc import Iterable
from urllib.parse import quote

from airsift.results.export.shaping import Exported, Span

_LABEL_TIER = "label"
_NOT_IN_A_LINE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


def one_line(tag: str) -> str:
    """A tag may be any text. A tab or a line break in it would start another field or row."""
    return tag if tag.isprintable() else _NOT_IN_A_LINE.sub(" ", tag)


def tabbed(labelled: Exported) -> str:
    return "".join(
        f"{start_s:.6f}\t{end_s:.6f}\t{one_line(label)}\n"
        for start_s, end_s, label, _ in labelled.rows()
    )


def ina(labelled: Exported) -> str:
    return "labels\tstart\tstop\n" + "".join(
        f"{label}\t{round(start_s, 6)}\t{round(end_s, 6)}\n"
        for start_s, end_s, label, _ in labelled.spans
    )


def textgrid(labelled: Exported) -> str:
    """Praat's long form."""
    tiers = [(_LABEL_TIER, labelled.spans)]
    tiers += [
        (tag + " (tag)" * (tag == _LABEL_TIER), spans) for tag, spans in labelled.tags.items()
    ]
    duration_s = round(labelled.duration_s, 6)
    return (
        'File type = "ooTextFile"\nObject class = "TextGrid"\n\n'
        f"xmin = 0\nxmax = {duration_s:.6f}\ntiers? <exists>\nsize = {len(tiers)}\nitem []:\n"
    ) + "".join(_tier(number, *tier, duration_s) for number, tier in enumerate(tiers, 1))


def _tier(number: int, name: str, spans: list[Span], duration_s: float) -> str:
    """A tier has no holes: time that was left out has empty text."""
    intervals, reached_s = [], 0.0
    for start_s, end_s, label, _ in [*spans, Span(duration_s, duration_s, "")]:
        for edge_s, text in ((round(start_s, 6), ""), (round(end_s, 6), label)):
            if edge_s > reached_s:
                intervals.append((reached_s, edge_s, text))
                reached_s = edge_s
    head = (
        f'    item [{number}]:\n        class = "IntervalTier"\n        name = {_in_quotes(name)}\n'
        f"        xmin = 0\n        xmax = {duration_s:.6f}\n"
        f"        intervals: size = {len(intervals)}\n"
    )
    return head + "".join(
        f"        intervals [{number}]:\n            xmin = {start_s:.6f}\n"
        f"            xmax = {end_s:.6f}\n            text = {_in_quotes(text)}\n"
        for number, (start_s, end_s, text) in enumerate(intervals, 1)
    )


def _in_quotes(text: str) -> str:
    return '"' + one_line(text).replace('"', '""') + '"'


def rttm(labelled: Exported) -> str:
    file_id = _one_field(labelled.name)
    return "".join(
        f"SPEAKER {file_id} 1 {start / 1000:.3f} {(end - start) / 1000:.3f} "
        f"<NA> <NA> {_one_field(label)} <NA> <NA>\n"
        for start, end, label in in_milliseconds(labelled.rows())
    )


def _one_field(text: str) -> str:
    """Escaped as in a URL, so that `a b` and `a_b` stay different."""
    return re.sub(r'[\s%";#\x00-\x1f]', lambda found: quote(found[0]), text)


def vtt(labelled: Exported) -> str:
    return "WEBVTT\n" + "".join(
        f"\n{clock(start)} --> {clock(end)}\n{html.escape(one_line(label), quote=False)}\n"
        for start, end, label in in_milliseconds(labelled.rows())
    )


def in_milliseconds(spans: Iterable[Span]) -> list[tuple[int, int, str]]:
    rounded = ((round(start * 1000), round(end * 1000), label) for start, end, label, _ in spans)
    return [(start, end, label) for start, end, label in rounded if end > start]


def clock(ms: int) -> str:
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}.{ms % 1000:03}"
