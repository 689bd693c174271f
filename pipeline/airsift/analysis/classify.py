"""The reduce step: a recording's shard results to its pieces and segments."""

from dataclasses import dataclass

import numpy as np

from airsift.analysis.damage import describe_damage
from airsift.analysis.extract import Scorer, ShardResult
from airsift.analysis.pieces import Pieces, pieces_of, span_means
from airsift.analysis.segments import TickSpans, segments_of, with_content
from airsift.analysis.settings import Settings
from airsift.analysis.silence import SOUND, decibels, tick_content, tick_count
from airsift.analysis.tags import Tags, tags_of
from airsift.audio.track import TrackFacts
from airsift.errors import RecordingError
from airsift.features.frames import Floats
from airsift.labels import Label
from airsift.models.base import FrameModel, Model, PieceModel, Prediction


@dataclass(frozen=True)
class Labelled:
    facts: TrackFacts | None
    duration_s: float
    damage: str | None
    """What could not be read, in words."""
    clock_jumps: int
    pieces: Pieces
    speech: Floats
    """Per piece, as is `music`."""
    music: Floats
    segments: TickSpans
    music_db: Floats
    """Per segment. NaN unless it is `both`, and the model tells levels."""
    tags: Tags


def scorer_of(model: Model) -> Scorer | None:
    return model.score if isinstance(model, FrameModel) else None


def reduce_recording(result: ShardResult, model: Model, settings: Settings) -> Labelled:
    features = result.features
    if features is None:
        raise RecordingError("it holds no audio that can be decoded")
    ticks = tick_count(result.end_s)
    level, scores = features.level[:ticks], features.scores[:ticks]
    if isinstance(model, PieceModel):
        pieces = pieces_of(features, tick_content(level, result.holes))
        spans, speech, music = classify_pieces(pieces, pieces.starts == 0, model, settings)
        segments, tags, music_db = segments_of(spans, settings), Tags(), None
    else:
        assert isinstance(model, FrameModel)
        prediction = model.decide(scores, settings.decision_options)
        is_music = model.knows_room_tone & (prediction.labels == Label.MUSIC)
        content = tick_content(level, result.holes, is_music)
        pieces = pieces_of(features, content)
        spans, speech, music = _spans_of_ticks(prediction, level, content, pieces)
        segments = segments_of(spans, settings)
        tags = tags_of(model.tags(scores, np.repeat(segments.labels, segments.ticks)))
        music_db = model.music_db(scores)
    return Labelled(
        facts=result.facts,
        duration_s=result.end_s,
        damage=describe_damage(result),
        clock_jumps=result.ending.clock_jumps if result.ending else 0,
        pieces=pieces,
        speech=speech,
        music=music,
        segments=segments,
        music_db=_music_db(music_db, segments),
        tags=tags,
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


def _spans_of_ticks(
    prediction: Prediction, level: Floats, content: np.ndarray, pieces: Pieces
) -> tuple[TickSpans, Floats, Floats]:
    ticks = len(content)
    # Noise is loud or quiet as a whole stretch, or it would flicker around the threshold.
    starts = np.union1d(
        np.flatnonzero(prediction.labels[1:] != prediction.labels[:-1]) + 1, pieces.starts
    )
    confidence = span_means(prediction.confidence, starts)
    spans = TickSpans(
        np.diff(starts, append=ticks), prediction.labels[starts], confidence, starts == 0
    )
    level_db = decibels(span_means(level, starts))
    spans = with_content(spans, content[starts], level_db)
    speech, music = (
        span_means(score, pieces.starts).astype(np.float32) * (pieces.content == SOUND)
        for score in (prediction.speech, prediction.music)
    )
    return spans, speech, music


def _music_db(by_tick: Floats | None, segments: TickSpans) -> Floats:
    starts = np.cumsum(segments.ticks) - segments.ticks
    means = np.nan if by_tick is None else span_means(by_tick, starts)
    return np.where(segments.labels == Label.BOTH, means, np.nan).astype(np.float32)
