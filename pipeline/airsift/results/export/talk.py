"""Spans of talk for transcription, cut at pauses."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from airsift.features.frames import Floats
from airsift.grid import TICKS_PER_S
from airsift.labels import ANY_SPEECH
from airsift.results.export.shaping import Span, renamed

_TICK_MS = 1000 // TICKS_PER_S
_PAUSE_TICKS = (3, 4)
"""A stop consonant is as quiet as a pause, but shorter."""
_LEAST_COST = 0.01
"""Of a cut, against one in the talk itself. A pause that is 20 dB down is as good as any."""
_PLACES_IN_A_SPAN = 30


def spans_of_talk(
    segments: Iterable[Span],
    duration_s: float,
    level_db: Floats | None,
    *,
    pad_s: float,
    longest_s: float,
) -> list[Span]:
    """All talk, padded, in spans that never overlap and last at most `longest_s`.

    Cuts fall between stretches of talk where they can, and else at the pauses that `level_db`, the
    level of each tick, shows. With no levels, unbroken talk is cut into equal parts.
    """
    talk = renamed(segments, dict.fromkeys(ANY_SPEECH, "speech"))
    # In whole milliseconds, so that no rounding on the way out makes a span too long.
    edges = [(round(span.start_s * 1000), round(span.end_s * 1000)) for span in talk]
    pad, longest = round(pad_s * 1000), int(longest_s * 1000)
    middles = [(end + start) // 2 for (_, end), (start, _) in pairwise(edges)]
    bounds = pairwise([0, *middles, int(duration_s * 1000 + 1e-6)])
    power = None if level_db is None else _lasting_power(level_db)
    spans: list[tuple[int, int]] = []
    for (start, end), (earliest, latest) in zip(edges, bounds, strict=False):
        start, end = max(start - pad, earliest), min(end + pad, latest)
        if spans and spans[-1][1] == start and end - spans[-1][0] <= longest:
            start = spans.pop()[0]
        count = math.ceil((end - start) / longest)
        if count > 1 and power is not None:
            spans += pairwise(_edges_at_pauses(start, end, longest, power))
        elif count > 0:
            spans += pairwise(start + (end - start) * part // count for part in range(count + 1))
    return [Span(start / 1000, end / 1000, "speech") for start, end in spans]


def _lasting_power(level_db: Floats) -> Floats:
    """For each tick, of the loudest of the last few up to it: it is low late in a pause.

    There the last word has died away, and the next has not begun.
    """
    loudest = [
        sliding_window_view(np.pad(level_db, (ticks - 1, 0), "edge"), len(level_db)).max(axis=0)
        for ticks in _PAUSE_TICKS
    ]
    return np.power(10, np.mean(loudest, axis=0) / 10, dtype=np.float32)


def _edges_at_pauses(start: int, end: int, longest: int, power: Floats) -> list[int]:
    """The edges of parts, in milliseconds, whose cuts have the least power in all.

    It is a shortest path, so a cut comes early if that avoids a long run with no pause. No part is
    under a tenth of `longest`.
    """
    first, step = start // _TICK_MS + 1, max(longest // _TICK_MS // _PLACES_IN_A_SPAN, 1)
    own = power[first : end // _TICK_MS]
    # Only the quietest tick of each step is a candidate.
    ticks = own[: len(own) // step * step].reshape(-1, step).argmin(axis=1)
    ticks += np.arange(len(ticks)) * step
    places = [start, *((first + ticks) * _TICK_MS).tolist(), end]
    costs = [0.0, *(own[ticks] / own.mean() + _LEAST_COST).tolist(), 0.0]
    totals, previous = [0.0], [0]
    for place, cost in zip(places[1:], costs[1:], strict=True):
        earliest = bisect_left(places, place - longest)
        within_reach = totals[earliest : bisect_right(places, place - longest // 10)]
        least = min(within_reach, default=math.inf)
        totals.append(least + cost)
        previous.append(earliest + within_reach.index(least) if within_reach else 0)
    path = [len(places) - 1]
    while path[-1]:
        path.append(previous[path[-1]])
    return [places[index] for index in reversed(path)]
