"""The reduce step: a recording's shard results to its pieces and segments."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from airsift.analysis.damage import describe_damage
from airsift.analysis.extract import Scorer, ShardResult
from airsift.analysis.pieces import Pieces, pieces_of
from airsift.analysis.segments import TickSpans, segments_of, with_content
from airsift.analysis.settings import Settings
from airsift.analysis.silence import (
    SOUND,
    content_of,
    decibels,
    rounded_decibels,
    tick_content,
    tick_count,
)
from airsift.analysis.tags import Tags, tags_of
from airsift.audio.track import TrackFacts
from airsift.errors import RecordingError
from airsift.features.frames import Floats
from airsift.features.ticks import span_lengths, span_means
from airsift.grid import TICKS_PER_S
from airsift.labels import Label
from airsift.models.base import FrameModel, Model, PieceModel, Prediction, Scores


@dataclass(frozen=True)
class Decided:
    """What a model and the settings make of a recording."""

    speech: Floats
    """Per piece, as is `music`."""
    music: Floats
    segments: TickSpans
    music_db: Floats
    """Per segment. NaN unless it is `both`, and the model tells levels."""
    tags: Tags


@dataclass(frozen=True)
class Labelled(Decided):
    facts: TrackFacts | None
    duration_s: float
    damage: str | None
    """What could not be read, in words."""
    clock_jumps: int
    pieces: Pieces
    level_db: NDArray[np.float16]
    """Per tick."""
    scores: Scores
    stored_scores: dict[str, float]
    """As the model names them."""


def scorer_of(model: Model) -> Scorer | None:
    return model.score if isinstance(model, FrameModel) else None


def reduce_recording(result: ShardResult, model: Model, settings: Settings) -> Labelled:
    features = result.features
    if features is None:
        raise RecordingError("it holds no audio that can be decoded")
    ticks = tick_count(result.end_s)
    pieces = pieces_of(features, tick_content(features.level[:ticks], result.holes))
    level_db = rounded_decibels(features.level[:ticks])
    scores = Scores(features.scores[:ticks], features.embeddings[: math.ceil(ticks / TICKS_PER_S)])
    if isinstance(model, PieceModel):
        spans, speech, music = classify_pieces(pieces, pieces.starts == 0, model, settings)
        segments = segments_of(spans, settings)
        decided = Decided(speech, music, segments, _music_db(None, segments), Tags())
    else:
        assert isinstance(model, FrameModel)
        decided = classify_ticks(scores, level_db, pieces, model, settings)
    return Labelled(
        **vars(decided),
        facts=result.facts,
        duration_s=result.end_s,
        damage=describe_damage(result),
        clock_jumps=result.ending.clock_jumps if result.ending else 0,
        pieces=pieces,
        level_db=level_db,
        scores=scores,
        stored_scores=model.stored_scores,
    )


def classify_pieces(
    pieces: Pieces, opens: np.ndarray, model: PieceModel, settings: Settings
) -> tuple[TickSpans, Floats, Floats]:
    """Spans, and the speech and music scores. `relabel` passes many recordings at once."""
    prediction = model.classify(pieces.features, settings.decision_options)
    spans = TickSpans(pieces.ends - pieces.starts, prediction.labels, prediction.confidence, opens)
    heard = pieces.content == SOUND
    spans = with_content(spans, pieces.content, pieces.level_db)
    return spans, prediction.speech * heard, prediction.music * heard


def classify_ticks(
    scores: Scores,
    level_db: NDArray[np.float16],
    pieces: Pieces,
    model: FrameModel,
    settings: Settings,
) -> Decided:
    """It takes only what the tables keep, so `label` and `relabel` share it."""
    prediction = model.decide(scores, settings.decision_options)
    spans = _spans_of_ticks(prediction, level_db.astype(np.float32), pieces, model)
    speech, music = (
        span_means(score, pieces.starts).astype(np.float32) * (pieces.content == SOUND)
        for score in (prediction.speech, prediction.music)
    )
    del prediction  # a day of it is large
    segments = segments_of(spans, settings)
    tags = tags_of(model.tags(scores, np.repeat(segments.labels, segments.ticks)))
    return Decided(speech, music, segments, _music_db(model.music_db(scores), segments), tags)


def _spans_of_ticks(
    prediction: Prediction, level_db: Floats, pieces: Pieces, model: FrameModel
) -> TickSpans:
    labels = prediction.labels
    missing = np.repeat(pieces.content == Label.MISSING, pieces.ends - pieces.starts)
    content = content_of(level_db, missing, model.knows_room_tone & (labels == Label.MUSIC))
    # Noise is loud or quiet as a whole stretch, or it would flicker around the threshold.
    changes = (labels[1:] != labels[:-1]) | (content[1:] != content[:-1])
    starts = np.union1d(np.flatnonzero(changes) + 1, pieces.starts)
    confidence = span_means(prediction.confidence, starts)
    spans = TickSpans(span_lengths(starts, len(labels)), labels[starts], confidence, starts == 0)
    return with_content(spans, content[starts], decibels(span_means(10 ** (level_db / 10), starts)))


def _music_db(by_tick: Floats | None, segments: TickSpans) -> Floats:
    starts = np.cumsum(segments.ticks) - segments.ticks
    means = np.nan if by_tick is None else span_means(by_tick, starts)
    return np.where(segments.labels == Label.BOTH, means, np.nan).astype(np.float32)
