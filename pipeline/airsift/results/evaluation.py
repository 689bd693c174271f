"""The answer of `evaluate`, as numbers, as JSON and as text."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from airsift.labels import ANY_MUSIC, ANY_SPEECH, SHOWN_LABELS, Label
from airsift.results.metrics import Scores, label_scores, precision_recall_f
from airsift.spans import error_rate
from airsift.wording import counted


class RecordingScore(NamedTuple):
    recording: str
    annotated_s: float
    wrong_s: float


@dataclass(frozen=True)
class Evaluation:
    confusion: NDArray[np.float64]
    """Seconds by [annotated `Label`, given `Label`]."""
    boundary_counts: NDArray[np.int64]
    """Hits, estimated and annotated."""
    recordings: int
    worst: list[RecordingScore]
    """Most wrong time first."""
    collar_s: float
    window_s: float
    tag_seconds: dict[str, NDArray[np.float64]]
    """Hits, estimated and annotated."""

    @property
    def tags(self) -> dict[str, Scores]:
        """Of each tag that the annotations name, by time."""
        return {tag: precision_recall_f(*seconds) for tag, seconds in self.tag_seconds.items()}

    @property
    def error_rate(self) -> float:
        """Wrong time over annotated time."""
        return error_rate(self.confusion)

    @property
    def boundaries(self) -> Scores:
        return precision_recall_f(*self.boundary_counts)

    def scores(self, *labels: str) -> Scores:
        """Of one label, or of several taken as one."""
        return label_scores(self.confusion, (Label[name.upper()] for name in labels))

    def as_dict(self) -> dict[str, Any]:
        """Plain values only. Rates are fractions, and None where they are not defined."""
        seconds = self._seconds()
        annotated_s = float(self.confusion.sum())
        hits, estimated, annotated = self.boundary_counts.tolist()
        return {
            "error_rate": self.error_rate if annotated_s else None,
            "annotated_s": annotated_s,
            "wrong_s": annotated_s * self.error_rate,
            "recordings": self.recordings,
            "collar_s": self.collar_s,
            "labels": {name: self.scores(name)._asdict() for name in seconds},
            "any_speech": self.scores(*ANY_SPEECH)._asdict(),
            "any_music": self.scores(*ANY_MUSIC)._asdict(),
            "tags": {tag: scores._asdict() for tag, scores in self.tags.items()},
            "confusion_s": seconds,
            "boundaries": self.boundaries._asdict()
            | {"window_s": self.window_s, "hits": hits, "given": estimated, "annotated": annotated},
            "worst": [
                one._asdict() | {"error_rate": one.wrong_s / one.annotated_s} for one in self.worst
            ],
        }

    def __str__(self) -> str:
        sections = [self._label_lines()] if self.confusion.any() else []
        sections += [_score_lines("tag", self.tags)] if self.tags else []
        return "\n\n".join(map("\n".join, sections))

    def _label_lines(self) -> list[str]:
        seconds = self._seconds()
        collar = f", less a collar of {self.collar_s:g} s" if self.collar_s else ""
        scores = {name: self.scores(name) for name in seconds} | {
            "any speech": self.scores(*ANY_SPEECH),
            "any music": self.scores(*ANY_MUSIC),
        }
        if self.boundary_counts[2]:
            scores[f"boundaries, {self.window_s:g} s"] = self.boundaries
        lines = [
            f"Error: {self.error_rate:.2%} of {self.confusion.sum():,.1f} annotated seconds in "
            f"{counted(self.recordings)}{collar}",
            "",
            *_score_lines("", scores),
            "",
            _line("annotated \\ given, s", *seconds),
            *(
                _line(name, *(f"{value:,.1f}" for value in row.values()))
                for name, row in seconds.items()
                if any(row.values())
            ),
        ]
        if self.worst:
            lines += ["", f"{'wrong, s':>10}{'error':>9}  worst recordings"]
            lines += [
                f"{one.wrong_s:10,.1f}{one.wrong_s / one.annotated_s:9.1%}  {one.recording}"
                for one in self.worst
            ]
        return lines

    def _seconds(self) -> dict[str, dict[str, float]]:
        """The confusion matrix, over the labels that occur on either side."""
        occurs = (self.confusion + self.confusion.T).sum(axis=0) > 0
        labels = [Label[name.upper()] for name in SHOWN_LABELS if occurs[Label[name.upper()]]]
        return {a.text: {b.text: float(self.confusion[a, b]) for b in labels} for a in labels}


def _score_lines(heading: str, scores: dict[str, Scores]) -> list[str]:
    return [_line(heading, "precision", "recall", "F")] + [
        _line(name, *("-" if value is None else f"{value:.3f}" for value in values))
        for name, values in scores.items()
    ]


def _line(heading: str, *cells: str) -> str:
    return f"{heading:<21}" + "".join(f"{cell:>13}" for cell in cells)
