"""How well the labels in OUT agree with annotations."""

import contextlib
import logging
import math
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airsift.commands.setup import model_of
from airsift.errors import AirsiftError, UsageError
from airsift.inputs.annotations import Annotated, LabelMap, label_pairs, read_annotations
from airsift.labels import LABEL_NAMES, Label
from airsift.results.evaluation import Evaluation, RecordingScore
from airsift.results.metrics import boundary_counts, tag_seconds
from airsift.spans import UNLABELLED, Spans, confusion, error_rate, union
from airsift.storage.locations import PathOrUrl
from airsift.tables.columns import by_recording
from airsift.tables.matching import match_recordings
from airsift.tables.reading import open_tables
from airsift.tables.snapshot import Snapshot

OVERHANG_S = 1.0
"""Annotations may pass the end of a recording by this much through rounding and codec delay."""

log = logging.getLogger("airsift")


def evaluate(
    out: PathOrUrl,
    annotations: PathOrUrl | Iterable[PathOrUrl],
    *,
    label_map: LabelMap = None,
    count_as: LabelMap = None,
    collar: float = 0.0,
    window: float = 0.5,
    worst: int = 10,
    skip_absent: bool = False,
) -> Evaluation:
    """Scores the `segments` of `out`, and the tags that the annotations name, pooled by time.

    It reads no audio.
    `label_map` gives other spellings in the annotations. `count_as` renames labels on both sides
    before scoring, and `{"both": "ignore"}` leaves time annotated as `both` unscored. `collar`
    seconds on each side of an annotated edge are not scored. A boundary is found if there is one
    within `window` seconds. `skip_absent` passes over annotated recordings that `out` lacks.
    """
    for name, value in {"collar": collar, "window": window, "worst": worst}.items():
        if not 0 <= value < math.inf:
            raise UsageError(f"--{name} is {value}. It must be zero or more.")
    renamed = _renaming(count_as)
    tables, tags = open_tables(out), tuple[str, ...]()
    with contextlib.suppress(AirsiftError):  # the labels can be scored without the model
        tags = model_of(tables).stored.model.tag_names
    annotated = read_annotations(annotations, label_map=label_map, must_exist=False, tags=tags)
    matches = match_recordings(tables, annotated, skip_absent=skip_absent)
    matrix, boundaries = np.zeros((len(Label), len(Label))), np.zeros(3, np.int64)
    scores, overlong, durations = [], [], {}
    for one, recording, estimate in _labelled_spans(tables, matches):
        reference, duration_s = one.spans, estimate.ends.max(initial=0)
        durations[recording] = duration_s
        if duration_s + OVERHANG_S < reference.ends.max(initial=0) < math.inf:
            overlong.append(one)
        else:
            reference = reference.until(duration_s)
        reference = reference._replace(labels=renamed[reference.labels]).joined()
        estimated = np.where(renamed == UNLABELLED, np.arange(len(Label)), renamed)[estimate.labels]
        estimate = Spans.of(estimate.starts, estimate.ends, estimated).joined()
        own = confusion(reference, estimate, collar_s=collar)
        matrix += own
        boundaries += boundary_counts(reference, estimate, window_s=window)
        if seconds := float(own.sum()):
            scores.append(RecordingScore(recording, seconds, seconds * error_rate(own)))
    if overlong:
        log.warning(
            "%d recordings failed or end before their annotations do (%s). That time counts as "
            "`missing`, so as wrong.",
            len(overlong),
            overlong[0].where,
        )
    by_tag = _tag_seconds(tables, matches, durations)
    if not (matrix.any() or by_tag):
        raise UsageError("No annotated time is left to score.")
    by_error = sorted((s for s in scores if s.wrong_s > 0), key=lambda score: -score.wrong_s)
    return Evaluation(
        matrix,
        boundaries,
        len(matches) if by_tag else len(scores),
        by_error[:worst],
        collar,
        window,
        by_tag,
    )


def _labelled_spans(
    tables: Snapshot, matches: Mapping[str, Annotated]
) -> Iterator[tuple[Annotated, str, Spans]]:
    """Each annotated recording, its name in `out`, and its segments: none if it failed."""
    names = pa.array(list(matches))
    columns = ["recording", "start_s", "end_s", "label"]
    parts = [p.filter(pc.is_in(p["recording"], names)) for p in tables.read("segments", columns)]
    segments = pa.concat_tables(parts)
    owner = pc.index_in(segments["recording"], names).to_numpy()
    labels = pc.index_in(segments["label"], pa.array(LABEL_NAMES)).to_numpy()
    starts, ends = segments["start_s"].to_numpy(), segments["end_s"].to_numpy()
    order = np.lexsort((starts, owner))
    rows_of = np.split(order, np.searchsorted(owner[order], np.arange(1, len(matches))))
    for (name, one), rows in zip(matches.items(), rows_of, strict=True):
        yield one, name, Spans.of(starts[rows], ends[rows], labels[rows])


def _tag_seconds(
    tables: Snapshot, matches: Mapping[str, Annotated], durations: Mapping[str, float]
) -> dict[str, np.ndarray]:
    """A tag is absent from whatever time the annotations give only other tags or labels."""
    seconds = {tag: np.zeros(3) for one in matches.values() for tag in one.classes}
    found: dict[str, pa.Table] = {}
    for part in tables.read("tags", ["recording", "start_s", "end_s", "tag"]) if seconds else ():
        found |= by_recording(part.filter(pc.field("recording").isin(pa.array(list(matches)))))
    for recording, one in matches.items() if seconds else ():
        rows, scored = found[recording].to_pylist() if recording in found else [], one.covered
        for tag, total in seconds.items():
            own = [row for row in rows if row["tag"] == tag]
            estimate = union([row["start_s"] for row in own], [row["end_s"] for row in own])
            reference = one.classes.get(tag, union([], []))
            if durations[recording] or reference.ends.max(initial=0) == math.inf:
                reference = reference.until(durations[recording])
            total += tag_seconds(reference, estimate, scored)
    return dict(sorted(seconds.items()))


def _renaming(count_as: LabelMap) -> np.ndarray:
    """Indexed by `Label`."""
    renamed = np.arange(len(Label), dtype=np.int8)
    for name, label in label_pairs(count_as).items():
        if name.upper() not in Label.__members__:
            raise UsageError(f"--count-as: {name!r} is not a label. For spellings use --label-map.")
        renamed[Label[name.upper()]] = UNLABELLED if label is None else label
    return renamed
