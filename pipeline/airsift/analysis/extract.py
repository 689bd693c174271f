"""The map step: a shard's audio to the little that the reduce step needs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from airsift.audio.resampler import add_hole
from airsift.audio.shards import Shard, ShardReader
from airsift.audio.timeline import Ending
from airsift.audio.track import Track, TrackFacts
from airsift.features.castan import castan_features
from airsift.features.cells import cell_statistics
from airsift.features.frames import Floats, Frames, frame_blocks
from airsift.features.regions import rms_moments
from airsift.grid import BLOCK_S, CELLS_PER_S, CHUNK_S, HALO_S, TICKS_PER_S
from airsift.models.base import Scores

Scorer = Callable[[Frames], Scores]
"""Such as `FrameModel.score`."""


@dataclass(frozen=True)
class ShardFeatures:
    """Whole seconds of each."""

    level: Floats
    """(ticks,): power."""
    rms_moments: NDArray[np.float64]
    """(seconds, 2)."""
    cells: Floats
    """(cells, 24), in the order of `PIECE_FEATURES`."""
    scores: NDArray[np.floating]
    """(ticks, k): from the scorer, as are the embeddings. k is 0 without one."""
    embeddings: NDArray[np.uint8]

    @classmethod
    def join(cls, parts: Iterable[ShardFeatures]) -> ShardFeatures | None:
        """Grows in place, so that a day of them is never held twice. None if there are none."""
        buffers, last = [bytearray() for _ in fields(cls)], None
        for last in parts:
            for buffer, values in zip(buffers, vars(last).values(), strict=True):
                buffer += values.tobytes()
        if last is None:
            return None
        level, moments, cells, scores, embeddings = (
            np.frombuffer(buffer, like.dtype)
            for buffer, like in zip(buffers, vars(last).values(), strict=True)
        )
        return cls(
            level,
            moments.reshape(-1, 2),
            cells.reshape(-1, last.cells.shape[1]),
            scores.reshape(len(level), last.scores.shape[1]),
            embeddings.reshape(len(level) // TICKS_PER_S, last.embeddings.shape[1]),
        )


@dataclass(frozen=True)
class ShardResult:
    """Of a shard, or of a whole recording."""

    facts: TrackFacts | None
    features: ShardFeatures | None
    """None for a span with no audio in or after it."""
    end_s: float
    holes: list[tuple[float, float]]
    ending: Ending | None
    next_shard: Shard | None

    @classmethod
    def join(cls, shards: Iterable[ShardResult]) -> ShardResult:
        """Takes one shard at a time."""
        whole = cls(None, None, 0.0, [], None, None)

        def heard() -> Iterator[ShardFeatures]:
            nonlocal whole
            for shard in shards:
                end_s = shard.end_s if shard.features else whole.end_s
                whole = replace(shard, features=None, end_s=end_s, holes=whole.holes)
                for hole in shard.holes:
                    add_hole(whole.holes, *hole)
                if shard.features:
                    yield shard.features

        features = ShardFeatures.join(heard())
        return replace(whole, features=features)


def extract_shard(
    track: Track,
    shard: Shard,
    scorer: Scorer | None,
    heartbeat: Callable[[float], None] = lambda _: None,
) -> ShardResult:
    reader = ShardReader(track, shard, heartbeat)
    features = extract_features(reader.samples(), shard, scorer)
    return ShardResult(
        track.facts, features, reader.end_s, reader.holes, reader.ending, reader.next_shard
    )


def extract_features(
    samples: Iterable[Floats], shard: Shard, scorer: Scorer | None
) -> ShardFeatures | None:
    """`samples` start at the shard's `first_s`."""
    most_blocks = shard.stop_s and (shard.stop_s + HALO_S - shard.first_s) // BLOCK_S
    chunks = _chunks(frame_blocks(samples, most_blocks), shard)
    return ShardFeatures.join(_chunk_features(frames, core, scorer) for frames, core in chunks)


def _chunks(blocks: Iterator[Frames], shard: Shard) -> Iterator[tuple[Frames, range]]:
    """Each chunk with its halo, and which of those seconds are the chunk's own."""
    start_s, lead_s = shard.start_s, shard.start_s - shard.first_s
    held: list[Frames] = []
    while start_s != shard.stop_s:
        wanted = (lead_s + CHUNK_S + HALO_S) // BLOCK_S
        while len(held) < wanted and (block := next(blocks, None)):
            held.append(block)
        seconds = sum(block.seconds for block in held)
        if seconds <= lead_s:
            return
        yield Frames.join(held), range(lead_s, min(lead_s + CHUNK_S, seconds))
        held = held[(lead_s + CHUNK_S - HALO_S) // BLOCK_S :]
        start_s, lead_s = start_s + CHUNK_S, HALO_S


def _chunk_features(frames: Frames, core: range, scorer: Scorer | None) -> ShardFeatures:
    castan = castan_features(frames)
    by_cell = castan.T.reshape(castan.shape[1], frames.seconds * CELLS_PER_S, -1).mean(axis=2).T
    cells = np.concatenate([cell_statistics(frames), by_cell], axis=1)
    # The halo's scores are thrown away, so no model should pay to read its samples.
    own = (block[: None if n * BLOCK_S in core else 0] for n, block in enumerate(frames.samples))
    frames = replace(frames, samples=tuple(own))
    no_scores = Scores.without_embeddings(np.empty((len(frames.level), 0), np.float32))
    scores = scorer(frames) if scorer else no_scores
    ticks = slice(core.start * TICKS_PER_S, core.stop * TICKS_PER_S)
    return ShardFeatures(
        level=frames.level[ticks],
        rms_moments=rms_moments(frames.rms)[core.start : core.stop],
        cells=cells[core.start * CELLS_PER_S : core.stop * CELLS_PER_S],
        scores=scores.ticks[ticks],
        embeddings=scores.embeddings[core.start : core.stop],
    )
