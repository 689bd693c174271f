"""A model's tags per tick, as stretches."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from airsift.features.frames import Floats
from airsift.features.ticks import Ticks, run_starts, span_means


class Tags(NamedTuple):
    """In order of start. Stretches of one tag never touch; those of different tags may overlap."""

    starts: Ticks = np.empty(0, np.int64)
    ends: Ticks = np.empty(0, np.int64)
    names: NDArray[np.str_] = np.empty(0, np.str_)
    confidence: Floats = np.empty(0, np.float32)


def tags_of(confidence_by_tag: Mapping[str, Floats]) -> Tags:
    found = [Tags()]
    for tag, confidence in confidence_by_tag.items():
        if not (present := confidence > 0).any():
            continue
        starts = run_starts(present)
        ends, kept = np.append(starts[1:], len(present)), present[starts]
        means = span_means(confidence, starts).astype(np.float32)
        found.append(Tags(starts[kept], ends[kept], np.full(kept.sum(), tag), means[kept]))
    columns = [np.concatenate(column) for column in zip(*found, strict=True)]
    order = np.argsort(columns[0], kind="stable")
    return Tags(*(column[order] for column in columns))
