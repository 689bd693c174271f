"""What a worker does for `relabel`: one part's stored features and scores to new rows."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from airsift.analysis.classify import classify_pieces, classify_ticks
from airsift.analysis.segments import segments_of
from airsift.analysis.settings import Settings
from airsift.commands.label_job import LabelJob
from airsift.models.base import FrameModel, PieceModel
from airsift.storage.locations import Location
from airsift.tables import segments, tags
from airsift.tables.columns import owners_of, replaced
from airsift.tables.features import stored_pieces
from airsift.tables.parts import Part, stage
from airsift.tables.registry import FORMAT_VERSION
from airsift.tables.rows import Rows, completed
from airsift.tables.scored import NOT_SCORED, scored_recordings
from airsift.tables.scores import LEVEL
from airsift.tables.tally import Tally


def relabel_part(job: LabelJob, tables: Location, part: Part) -> tuple[Part, Tally]:
    model = job.analysis().model
    rows = {name: part.read(tables, name) for name in ("recordings", "features", "scores")}
    names = pa.repeat(job.model_name, len(rows["recordings"]))
    rows["recordings"] = replaced(rows["recordings"], {"model": names})
    copied = {}
    if isinstance(model, PieceModel):
        rows = _from_pieces(rows, model, job.settings)
    else:
        assert isinstance(model, FrameModel)
        rows["embeddings"] = part.read(tables, "embeddings")
        if part.version == FORMAT_VERSION:
            copied = {name: part.file(tables, name).read() for name in ("scores", "embeddings")}
        rows = _from_scores(rows, model, job.settings)
    return stage(job.out, rows | copied, origin=part.name), Tally.of(rows["recordings"])


def _from_pieces(rows: Rows, model: PieceModel, settings: Settings) -> Rows:
    recordings, features = rows["recordings"], rows["features"]
    columns: dict[str, Any] = {"scores": rows["scores"].filter(pc.field("name") == LEVEL)}
    if len(features):
        pieces = stored_pieces(features)
        opens = pieces.starts == 0
        spans, speech, music = classify_pieces(pieces, opens, model, settings)
        owners = owners_of(features["recording"].take(np.flatnonzero(opens)), recordings)
        columns["features"] = replaced(features, {"speech_score": speech, "music_score": music})
        columns["segments"] = segments.span_columns(
            recordings, owners, segments_of(spans, settings)
        )
    return completed(recordings, columns)


def _from_scores(rows: Rows, model: FrameModel, settings: Settings) -> Rows:
    decided = {
        one.recording: classify_ticks(one.scores, one.level_db, one.pieces, model, settings)
        for one in scored_recordings(rows, model.stored_scores)
    }
    recordings, names = rows["recordings"], pa.array(decided, pa.string())
    is_settled = pc.or_(
        pc.is_in(recordings["recording"], names), pc.equal(recordings["status"], "failed")
    )
    recordings = replaced(
        recordings, {"error": pc.if_else(is_settled, recordings["error"], NOT_SCORED)}
    )
    columns: dict[str, Any] = {}
    if found := list(decided.values()):
        owners = owners_of(names, recordings)
        speech, music = np.concatenate([(one.speech, one.music) for one in found], axis=1)
        features = rows["features"].filter(pc.is_in(rows["features"]["recording"], names))
        columns = rows | {
            "features": replaced(features, {"speech_score": speech, "music_score": music}),
            "segments": segments.columns(recordings, owners, found),
            "tags": tags.columns(recordings, owners, found),
        }
    return completed(recordings, columns)
