"""One annotated recording: the rows that it teaches, and how a fitted model does on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from airsift.analysis.classify import classify_pieces, reduce_recording
from airsift.analysis.extract import ShardResult
from airsift.analysis.pieces import Pieces, pieces_of
from airsift.analysis.segments import segments_of
from airsift.analysis.settings import Settings
from airsift.analysis.silence import SOUND, tick_content, tick_count
from airsift.errors import RecordingError
from airsift.features.castan import castan_features
from airsift.features.frames import Floats, Frames
from airsift.features.names import CASTAN_FEATURES
from airsift.features.ticks import span_means
from airsift.grid import TICKS_PER_S
from airsift.labels import Label
from airsift.models.base import Model, PieceModel, Scores
from airsift.models.c45.model import FRAMES_PER_TICK, C45Frames
from airsift.models.examples import FOLDS, Examples
from airsift.spans import Spans, confusion

LEAST_SHARE_OF_A_PIECE = 2 / 3
"""A piece teaches a label only if that much of it is so annotated."""

_STRETCH_TICKS = 10 * TICKS_PER_S


@dataclass(frozen=True)
class Supervision:
    """What the annotations say of a recording, and its place in the splits."""

    spans: Spans
    is_held_out: bool
    fold: int
    spreads: bool
    """Moves on a fold every 10 s, as the other folds would have too little of its label."""


UNANNOTATED = Supervision(Spans.of([], [], []), is_held_out=False, fold=0, spreads=False)


@dataclass(frozen=True)
class AnnotatedFeatures:
    supervision: Supervision
    duration_s: float
    pieces: Pieces
    result: ShardResult | None = None
    """Kept only to fit on frames, which it holds as its scores."""

    @classmethod
    def of(cls, supervision: Supervision, result: ShardResult) -> AnnotatedFeatures:
        if (features := result.features) is None:
            raise RecordingError("it holds no audio that can be decoded")
        content = tick_content(features.level[: tick_count(result.end_s)], result.holes)
        kept = result if features.scores.size else None
        return cls(supervision, result.end_s, pieces_of(features, content), kept)

    def examples(self, labels: Sequence[Label], features: Sequence[str]) -> Examples:
        """Silence, missing time and unannotated time teach nothing."""
        pieces = self.pieces
        ticks = np.arange(pieces.ends[-1])
        annotated = self.supervision.spans.label_at((ticks + 0.5) / TICKS_PER_S)
        teaches = annotated == np.array(labels)[:, None]
        teaches &= np.repeat(pieces.content == SOUND, pieces.ends - pieces.starts)
        if self.result:
            starts = np.flatnonzero(teaches.any(axis=0))
            columns, classes = self._frames(starts), teaches.argmax(axis=0)[starts]
            starts, classes = (np.repeat(values, FRAMES_PER_TICK) for values in (starts, classes))
        else:
            shares = np.array([span_means(own, pieces.starts) for own in teaches])
            rows = np.flatnonzero(shares.max(axis=0) >= LEAST_SHARE_OF_A_PIECE)
            columns = np.array([pieces.features[name][rows] for name in features])
            starts, classes = pieces.starts[rows], shares.argmax(axis=0)[rows]
        folds = (
            self.supervision.fold + self.supervision.spreads * starts // _STRETCH_TICKS
        ) % FOLDS
        return Examples(columns, classes.astype(np.int8), folds.astype(np.int8))

    def confusion(self, model: Model, settings: Settings) -> NDArray[np.float64]:
        """What `evaluate` would find after `label` with this model."""
        if isinstance(model, PieceModel):
            spans = classify_pieces(self.pieces, self.pieces.starts == 0, model, settings)[0]
            segments = segments_of(spans, settings)
        else:
            assert isinstance(model, C45Frames)
            assert self.result
            assert self.result.features
            scores = model.tick_scores(self._frames(slice(None))).ticks
            scored = replace(self.result, features=replace(self.result.features, scores=scores))
            segments = reduce_recording(scored, model, settings).segments
        edges = np.append(0, np.cumsum(segments.ticks)) / TICKS_PER_S
        estimate = Spans.of(edges[:-1], edges[1:], segments.labels)
        return confusion(self.supervision.spans.until(self.duration_s), estimate)

    def _frames(self, ticks: NDArray[np.intp] | slice) -> Floats:
        assert self.result
        assert self.result.features
        by_frame = self.result.features.scores[ticks].reshape(-1, len(CASTAN_FEATURES))
        return np.ascontiguousarray(by_frame.T, np.float32)

    def __sizeof__(self) -> int:
        features = self.result and self.result.features
        arrays = [self.pieces.means, *(vars(features).values() if features else ())]
        return sum(array.nbytes for array in arrays)


def frames_by_tick(frames: Frames) -> Scores:
    """A scorer that passes the second paper's 100 Hz features through."""
    by_tick = castan_features(frames).reshape(-1, FRAMES_PER_TICK * len(CASTAN_FEATURES))
    return Scores.without_embeddings(by_tick)
