"""Which ticks are silent or missing. That follows from the signal, not from a model."""

import math
from collections.abc import Iterable

import numpy as np
import scipy
from numpy.typing import NDArray

from airsift.features.frames import Floats
from airsift.grid import TICKS_PER_S
from airsift.labels import Label

SOUND = -1
"""The content of a tick that is neither `Label.SILENCE` nor `Label.MISSING`."""

INAUDIBLE_DB = -80.0
"""Under this, in dB of full scale, anything is silence."""
ROOM_TONE_DB = -55.0
"""Under this, sound that holds steady is silence. Speech and music this quiet are labelled."""
STEADY_RANGE_DB = 4.0
QUIET_NOISE_DB = -50.0
"""Under this, what a model calls noise is silence."""
QUIET_MUSIC_DB, QUIET_MUSIC_TICKS = 12.0, 101
"""Steady music is no room tone while it is within so many dB of the loudest of the ticks around."""
SHORTEST_SILENCE_TICKS = 11
"""Shorter pauses belong to the sound around them."""
LEVEL_STEP_DB = 0.25

_FLOOR_POWER = 1e-12


def decibels(power: NDArray[np.floating]) -> Floats:
    return 10 * np.log10(np.maximum(power, _FLOOR_POWER), dtype=np.float32)


def tick_count(duration_s: float) -> int:
    return max(math.ceil(duration_s * TICKS_PER_S - 1e-6), 1)


def rounded_decibels(power: Floats) -> NDArray[np.float16]:
    """As the tables keep each tick's level."""
    return (np.round(decibels(power) / LEVEL_STEP_DB) * LEVEL_STEP_DB).astype(np.float16)


def tick_content(level: Floats, holes: Iterable[tuple[float, float]]) -> NDArray[np.int8]:
    """`SOUND`, `Label.SILENCE` or `Label.MISSING` for each tick."""
    missing = np.zeros(len(level), bool)
    for start_s, end_s in holes:
        first = min(round(start_s * TICKS_PER_S), len(level) - 1)
        missing[first : max(round(end_s * TICKS_PER_S), first + 1)] = True
    return content_of(decibels(level), missing)


def content_of(
    level_db: Floats, missing: NDArray[np.bool_], is_music: NDArray[np.bool_] | bool = False
) -> NDArray[np.int8]:
    """Level cannot tell a quiet held chord from room tone, so a net may say where `is_music`."""
    # A hole is filled with zeros, which must not make a pause beside it look long.
    level_db = np.where(missing, 0, level_db)
    content = np.full(len(level_db), SOUND, np.int8)
    content[_silent(level_db, is_music)] = Label.SILENCE
    content[missing] = Label.MISSING
    return content


def _silent(level_db: Floats, is_music: NDArray[np.bool_] | bool) -> NDArray[np.bool_]:
    """Ticks in some window that is inaudible, or quiet and steady, throughout."""
    window = SHORTEST_SILENCE_TICKS
    highest = scipy.ndimage.maximum_filter1d(level_db, window)
    lowest = scipy.ndimage.minimum_filter1d(level_db, window)
    room_tone = (highest < ROOM_TONE_DB) & (highest - lowest < STEADY_RANGE_DB)
    # A gap between two louder pieces stays a gap, though the decoder may carry `music` across it.
    quiet_music = is_music & (
        highest > scipy.ndimage.maximum_filter1d(level_db, QUIET_MUSIC_TICKS) - QUIET_MUSIC_DB
    )
    centres = (highest < INAUDIBLE_DB) | (room_tone & ~quiet_music)
    # At the ends windows are mirrored, and a short lead-in would pass for a whole one.
    if len(level_db) >= window:
        centres[: window // 2] = centres[len(centres) - window // 2 :] = False
    return scipy.ndimage.maximum_filter1d(centres, window)
