"""The map step: a shard's audio to the little that the reduce step needs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from airsift.audio.shards import Shard, ShardReader
from airsift.audio.tape import add_hole
from airsift.audio.timeline import Ending
from airsift.audio.track import Track, TrackFacts
from airsift.features.castan import castan_features
from airsift.features.cells import cell_statistics
from airsift.features.frames import Floats, Frames, frame_blocks
from airsift.features.regions import rms_moments
from airsift.grid import BLOCK_S, CELLS_PER_S, CHUNK_S, HALO_S, TICKS_PER_S

Scorer = Callable[[Frames], Floats]
"""Frames -> (ticks, k), such as `FrameModel.score`."""


@dataclass(frozen=True)
class Measures:
    """Whole seconds of each."""

    level: Floats
    """(ticks,): power."""
    rms_moments: NDArray[np.float64]
    """(seconds, 2)."""
    cells: Floats
    """(cells, 24), in the order of `PIECE_FEATURES`."""
    scores: Floats
    """(ticks, k): from the scorer. k is 0 without one."""

    @classmethod
    def join(cls, parts: Sequence["Measures"]) -> "Measures":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True)
class Evidence:
    """Of a shard, or of a whole recording."""

    facts: TrackFacts | None
    measures: Measures | None
    """None for a span with no audio in or after it."""
    end_s: float
    holes: list[tuple[float, float]]
    ending: Ending | None
    next_shard: Shard | None

    @classmethod
    def join(cls, shards: Sequence["Evidence"]) -> "Evidence":
        heard = [shard for shard in shards if shard.measures]
        holes: list[tuple[float, float]] = []
        for hole in (hole for shard in heard for hole in shard.holes):
            add_hole(holes, *hole)
        measures = [shard.measures for shard in shards if shard.measures]
        return replace(
            shards[-1],
            measures=Measures.join(measures) if len(measures) > 1 else next(iter(measures), None),
            end_s=heard[-1].end_s if heard else 0.0,
            holes=holes,
        )


def shard_evidence(
    track: Track,
    shard: Shard,
    scorer: Scorer | None,
    pulse: Callable[[float], None] = lambda _: None,
) -> Evidence:
    reader = ShardReader(track, shard, pulse)
    measures = measure(reader.samples(), shard, scorer)
    return Evidence(
        track.facts, measures, reader.end_s, reader.holes, reader.ending, reader.next_shard
    )


def measure(samples: Iterable[Floats], shard: Shard, scorer: Scorer | None) -> Measures | None:
    """`samples` start at the shard's `first_s`."""
    parts = [
        _chunk_measures(frames, core, scorer)
        for frames, core in _chunks(frame_blocks(samples), shard)
    ]
    return Measures.join(parts) if parts else None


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


def _chunk_measures(frames: Frames, core: range, scorer: Scorer | None) -> Measures:
    castan = castan_features(frames)
    by_cell = castan.T.reshape(castan.shape[1], frames.seconds * CELLS_PER_S, -1).mean(axis=2).T
    cells = np.concatenate([cell_statistics(frames), by_cell], axis=1)
    scores = scorer(frames) if scorer else np.empty((len(frames.level), 0), np.float32)
    ticks = slice(core.start * TICKS_PER_S, core.stop * TICKS_PER_S)
    return Measures(
        level=frames.level[ticks],
        rms_moments=rms_moments(frames.rms)[core.start : core.stop],
        cells=cells[core.start * CELLS_PER_S : core.stop * CELLS_PER_S],
        scores=scores[ticks],
    )
