"""Labelled spans to segments: bridging pauses, and absorbing what is too short."""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from airsift.analysis.settings import Settings
from airsift.analysis.silence import QUIET_NOISE_DB, SOUND
from airsift.grid import TICKS_PER_S
from airsift.labels import Label

_SLACK = 1e-6


class TickSpans(NamedTuple):
    """Spans in time order, of one recording or of several in a row."""

    ticks: NDArray[np.int64]
    """Each one's length."""
    labels: NDArray[np.int8]
    confidence: NDArray[np.floating]
    opens: NDArray[np.bool_]
    """True for the first span of a recording."""


def with_content(
    spans: TickSpans, content: NDArray[np.int8], level_db: NDArray[np.float32]
) -> TickSpans:
    """A model's labels, overruled where there is nothing to hear."""
    labels = np.where(content == SOUND, spans.labels, content)
    labels[(labels == Label.NOISE) & (level_db < QUIET_NOISE_DB)] = Label.SILENCE
    return spans._replace(labels=labels, confidence=np.where(content == SOUND, spans.confidence, 1))


def segments_of(spans: TickSpans, settings: Settings) -> TickSpans:
    """Neighbours differ in label. A segment's confidence is the mean over its time."""
    spans = _merged(_bridged(_merged(spans), settings.max_pause))
    if settings.min_segment:
        spans = _merged(_absorbed(spans, settings.min_segment))
    return spans


def _merged(spans: TickSpans) -> TickSpans:
    begins = spans.opens.copy()
    begins[1:] |= spans.labels[1:] != spans.labels[:-1]
    firsts = np.flatnonzero(begins)
    ticks = np.add.reduceat(spans.ticks, firsts)
    confidence = np.add.reduceat(spans.confidence * spans.ticks, firsts) / ticks
    return TickSpans(ticks, spans.labels[firsts], confidence, spans.opens[firsts])


def _bridged(spans: TickSpans, max_pause_s: float) -> TickSpans:
    """Silence and noise between two stretches of talk, if short enough in all, become speech."""
    is_pause = (spans.labels == Label.SILENCE) | (spans.labels == Label.NOISE)
    sounds = np.flatnonzero(~is_pause)
    before, after = sounds[:-1], sounds[1:]
    elapsed, recording = np.cumsum(spans.ticks), np.cumsum(spans.opens)
    talks = (spans.labels == Label.SPEECH) | (spans.labels == Label.BOTH)
    bridges = talks[before] & talks[after] & (recording[before] == recording[after])
    bridges &= elapsed[after - 1] - elapsed[before] <= max_pause_s * TICKS_PER_S + _SLACK
    in_bridge = np.zeros(len(is_pause), bool)
    in_bridge[before[bridges]] = True
    last_sound = np.maximum.accumulate(np.where(is_pause, 0, np.arange(len(is_pause))))
    labels = np.where(is_pause & in_bridge[last_sound], np.int8(Label.SPEECH), spans.labels)
    return spans._replace(labels=labels)


def _absorbed(spans: TickSpans, min_segment_s: float) -> TickSpans:
    """Shortest first, a short segment takes its longer neighbour's label. Missing time stays."""
    least = min_segment_s * TICKS_PER_S - _SLACK
    labels = spans.labels.copy()
    count = len(labels)
    walls = [*spans.opens.tolist(), True]
    elapsed = [0, *np.cumsum(spans.ticks).tolist()]
    end_of = {first: first + 1 for first in range(count)}  # groups of spans, as [first, end)
    first_of = {first + 1: first for first in range(count)}

    def length(first: int) -> int:
        return elapsed[end_of[first]] - elapsed[first]

    queue = [(length(first), first) for first in range(count) if length(first) < least]
    heapq.heapify(queue)
    while queue:
        ticks, first = heapq.heappop(queue)
        if first not in end_of or length(first) != ticks or labels[first] == Label.MISSING:
            continue
        end = end_of[first]
        sides = ([] if walls[first] else [first_of[first]]) + ([] if walls[end] else [end])
        sides = [side for side in sides if labels[side] != Label.MISSING]
        if not sides:
            continue
        label = labels[max(sides, key=length)]
        labels[first:end] = label
        joined = sorted([first, *(side for side in sides if labels[side] == label)])
        ends = [end_of.pop(member) for member in joined]
        end_of[joined[0]], first_of[ends[-1]] = ends[-1], joined[0]
        if length(joined[0]) < least:
            heapq.heappush(queue, (length(joined[0]), joined[0]))
    # What was likely to be one thing is at best unlikely to be another, however often it moved.
    confidence = np.where(labels == spans.labels, spans.confidence, 1 - spans.confidence)
    return spans._replace(labels=labels, confidence=confidence)
