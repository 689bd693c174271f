"""The results of finished shards, kept under OUT so that a killed job need not redo them."""

import contextlib
import io
import json
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from airsift.analysis.extract import ShardFeatures, ShardResult
from airsift.audio.shards import Shard
from airsift.audio.timeline import Checkpoint, Ending
from airsift.audio.track import TrackFacts
from airsift.storage.locations import Location


def save_shard(file: Location, result: ShardResult) -> None:
    arrays: dict[str, Any] = vars(result.features) if result.features else {}
    rest = json.dumps(asdict(replace(result, features=None)))
    np.savez(buffer := io.BytesIO(), rest=rest, **arrays)
    file.write(buffer.getvalue())


def load_shard(file: Location) -> ShardResult | None:
    """None if it is not there, is damaged, or is from a release that saved other things."""
    try:
        data = file.read()
    except FileNotFoundError:
        return None
    with contextlib.suppress(Exception):
        return _shard_result(dict(np.load(io.BytesIO(data), allow_pickle=False)))
    return None


def _shard_result(arrays: dict[str, Any]) -> ShardResult:
    rest = json.loads(arrays.pop("rest").item())
    return ShardResult(
        facts=TrackFacts(**rest["facts"]),
        features=ShardFeatures(**arrays) if arrays else None,
        end_s=rest["end_s"],
        holes=list(map(tuple, rest["holes"])),
        ending=rest["ending"] and Ending(**rest["ending"]),
        next_shard=rest["next_shard"] and _shard(**rest["next_shard"]),
    )


def _shard(start_s: int, stop_s: int, checkpoint: dict[str, Any] | None) -> Shard:
    return Shard(start_s, stop_s, Checkpoint.from_json(checkpoint) if checkpoint else None)
