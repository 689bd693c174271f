"""`airsift.plot`."""

import math
from collections.abc import Mapping
from dataclasses import fields
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from airsift.analysis.settings import Settings
from airsift.commands.segment import checked_end, shown, tables_of
from airsift.errors import UsageError
from airsift.features.ticks import span_means
from airsift.results.colours import COLOURS
from airsift.storage.locations import PathOrUrl
from airsift.tables.reading import open_tables
from airsift.tables.scores import LEVEL

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_POINTS = 2000
_TAG_COLOUR = "#4b5563"


def plot(
    recording: Any,
    *,
    out: PathOrUrl | None = None,
    start: float = 0.0,
    end: float | None = None,
    **options: Any,
) -> "Figure":
    """Draws a recording's labels, tags, scores and level, from `start` to `end` in seconds.

    `recording` and `options` are as for `segment`. With `out`, `recording` is a name in that OUT,
    or its ending, and no audio is read. It may also be a table of segments, Arrow's or pandas'.
    """
    if not find_spec("matplotlib"):
        raise UsageError("Plotting needs an extra. In airsift's clone: pip install '.[plot]'")
    is_table = hasattr(recording, "columns")
    if options and (is_table or out is not None):
        raise UsageError(f"{min(options)} is for labelling audio, and these labels are made.")
    if is_table:
        tables = {"segments": _one_recording(pa.table(recording))}
    elif out is not None:
        tables = shown(_stored(out, str(recording)), start, checked_end(start, end))
    else:
        names = options.keys() & {field.name for field in fields(Settings)}
        settings = Settings(**{name: options.pop(name) for name in names})
        tables = tables_of(recording, settings, start, end, **options)
    if not len(segments := tables["segments"]):
        raise UsageError("There are no segments to draw.")
    first_s, last_s = pc.min(segments["start_s"]).as_py(), pc.max(segments["end_s"]).as_py()
    return _figure(tables, max(start, first_s), min(checked_end(start, end), last_s))


def _one_recording(segments: pa.Table) -> pa.Table:
    if not {"start_s", "end_s", "label"} <= set(segments.column_names):
        raise UsageError("A table of segments has the columns start_s, end_s and label.")
    if "recording" in segments.column_names and len(segments["recording"].unique()) > 1:
        raise UsageError("The table holds several recordings. Choose the rows of one.")
    return segments


def _stored(out: PathOrUrl, ending: str) -> dict[str, pa.Table]:
    tables, ending = open_tables(out), "/" + ending.lstrip("/")
    found = [
        (part, name)
        for part, rows in zip(tables.parts, tables.read("recordings", ["recording"]), strict=True)
        for name in rows["recording"].to_pylist()
        if f"/{name}".endswith(ending)
    ]
    if len(found) != 1:
        raise UsageError(f"{tables.out}: {len(found):,} recordings end in {ending}. Name one.")
    ((part, name),) = found
    wanted = ("segments", "tags", "scores")
    return {t: part.read(tables.out, t).filter(pc.field("recording") == name) for t in wanted}


def _figure(tables: Mapping[str, pa.Table], first_s: float, last_s: float) -> "Figure":
    import matplotlib.pyplot as plt

    tags, scores = (tables.get(name, ()) for name in ("tags", "scores"))
    heights = {"labels": 0.5}
    if len(tags):
        heights["tags"] = 0.15 + 0.25 * len(tables["tags"]["tag"].unique())
    if len(scores):
        heights |= {"scores": 1.2} if "speech" in tables["scores"].column_names else {}
        heights["level"] = 1.0
    figure, axes = plt.subplot_mosaic(
        [[name] for name in heights],
        height_ratios=list(heights.values()),
        figsize=(11, 1.1 + sum(heights.values())),
        sharex=True,
        layout="constrained",
    )
    drawers = {"labels": _labels, "tags": _tags, "scores": _scores, "level": _level}
    for name, own in axes.items():
        drawers[name](own, tables[{"labels": "segments", "tags": "tags"}.get(name, "scores")])
    own.set(xlim=(first_s, last_s), xlabel="seconds")
    return figure


def _bars(axes: "Axes", spans: pa.Table, row: int, **style: Any) -> None:
    starts, ends = spans["start_s"].to_numpy(), spans["end_s"].to_numpy()
    axes.broken_barh(list(zip(starts, ends - starts, strict=True)), (row - 0.4, 0.8), **style)


def _labels(axes: "Axes", segments: pa.Table) -> None:
    for label, colour in COLOURS.items():
        if len(own := segments.filter(pc.field("label") == label)):
            _bars(axes, own, 0, facecolor=colour, label=label)
    axes.set_yticks([0], ["label"])
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(COLOURS), frameon=False)


def _tags(axes: "Axes", tags: pa.Table) -> None:
    names = sorted(tags["tag"].unique().to_pylist())
    for row, name in enumerate(names):
        _bars(axes, tags.filter(pc.field("tag") == name), row, facecolor=_TAG_COLOUR)
    axes.set_yticks(range(len(names)), names, parse_math=False)  # a name may hold "$"
    axes.invert_yaxis()


def _scores(axes: "Axes", scores: pa.Table) -> None:
    for name in ("speech", "music"):
        _line(axes, scores, expit(scores[name].to_numpy()), color=COLOURS[name], label=name)
    axes.set(ylim=(-0.03, 1.03), ylabel="probability")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


def _level(axes: "Axes", scores: pa.Table) -> None:
    _line(axes, scores, scores[LEVEL].to_numpy().clip(min=-90), color=_TAG_COLOUR)
    axes.set(ylabel="level, dBFS")


def _line(axes: "Axes", scores: pa.Table, values: np.ndarray, **style: Any) -> None:
    """Of means over a few ticks, where a recording has more than a screen has pixels."""
    firsts = np.arange(0, len(values), math.ceil(len(values) / _MOST_POINTS))
    times = (scores["start_s"].to_numpy() + scores["end_s"].to_numpy()) / 2
    axes.plot(span_means(times, firsts), span_means(values, firsts), linewidth=1, **style)
