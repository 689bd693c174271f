"""Pieces: grown regions, cut where silence or missing time begins or ends, and their features."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from airsift.analysis.extract import ShardFeatures
from airsift.analysis.silence import SOUND, decibels
from airsift.features.frames import Floats
from airsift.features.names import PIECE_FEATURES
from airsift.features.regions import region_starts
from airsift.features.ticks import Ticks, run_starts, span_means
from airsift.grid import CELLS_PER_S, TICKS_PER_S

_TICKS_PER_CELL = TICKS_PER_S // CELLS_PER_S


@dataclass(frozen=True)
class Pieces:
    starts: Ticks
    ends: Ticks
    content: NDArray[np.int8]
    level_db: Floats
    means: Floats
    """(`PIECE_FEATURES`, pieces)."""

    @property
    def features(self) -> dict[str, Floats]:
        return dict(zip(PIECE_FEATURES, self.means, strict=True))


def pieces_of(features: ShardFeatures, content: NDArray[np.int8]) -> Pieces:
    """They tile the ticks of `content`."""
    starts = _piece_starts(region_starts(features.rms_moments) * TICKS_PER_S, content)
    ends = np.append(starts[1:], len(content))
    level_db = decibels(span_means(features.level[: len(content)], starts))
    means = cell_means(features.cells, starts, ends)
    return Pieces(starts, ends, content[starts], level_db, means.T)


def _piece_starts(regions: Ticks, content: NDArray[np.int8]) -> Ticks:
    edges = np.append(run_starts(content), len(content))
    regions = regions[regions < len(content)]
    after = np.searchsorted(edges, regions, side="right")
    # A sliver beside an edge has too few cells to classify.
    clear = np.minimum(regions - edges[after - 1], edges[after] - regions) >= TICKS_PER_S
    return np.union1d(edges[:-1], regions[clear & (content[regions] == SOUND)])


def cell_means(cells: Floats, starts: Ticks, ends: Ticks) -> Floats:
    """(spans, features): the mean over the cells that lie mostly in each span, at least one."""
    first = np.minimum((starts + _TICKS_PER_CELL // 2) // _TICKS_PER_CELL, len(cells) - 1)
    last = np.clip((ends + _TICKS_PER_CELL // 2) // _TICKS_PER_CELL, first + 1, len(cells))
    # reduceat sums between each index and the next, and takes no index past the last row.
    bounds = np.minimum(np.stack([first, last], axis=1).ravel(), len(cells) - 1)
    sums = np.add.reduceat(cells, bounds, axis=0)[::2]
    sums[(last == len(cells)) & (first < len(cells) - 1)] += cells[-1]
    return np.divide(sums, (last - first)[:, None], dtype=np.float32)
