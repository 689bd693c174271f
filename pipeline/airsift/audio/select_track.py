"""Finding the track that carries the programme."""

from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from airsift.audio.decode import decoded_blocks
from airsift.audio.signals import is_timecode
from airsift.audio.timeline import Timeline
from airsift.audio.track import Track
from airsift.errors import RecordingError

HORIZONS_S = (120.0, 1200.0)
"""Every track is read up to one horizon before any is read further. Line-up is rarely long."""

_ENOUGH_TICKS = 30
_AUDIBLE_POWER = 1e-7
_TONE_BINS = 8
_TONE_SHARE = 0.97
_STEADY_DB = 1.5


def open_programme(
    file: BinaryIO, *, suffix: str, number: int | None, mixes: bool = False
) -> Track:
    """Track `number`, with its companions if `mixes`. By default the programme, with them."""
    if number is not None:
        return Track(file, suffix=suffix, number=number, mixes=mixes)
    first = Track(file, suffix=suffix, number=0, mixes=True)
    if first.track_count == 1:
        return first
    first.link.close()
    number = _first_with_programme(file, suffix, first)
    return Track(file, suffix=suffix, number=number, mixes=True)


def _first_with_programme(file: BinaryIO, suffix: str, first: Track) -> int:
    """The first track with enough programme sound, or else the one with the most."""
    ticks = [0] * first.track_count
    for horizon_s in HORIZONS_S:
        for candidate in range(len(ticks)):
            try:
                with Track(file, suffix=suffix, number=candidate) as track:
                    ticks[candidate] = _programme_ticks(track, horizon_s)
            except RecordingError:
                ticks[candidate] = -1
            if ticks[candidate] >= _ENOUGH_TICKS:
                return candidate
        if first.length.expected_s <= horizon_s:
            break
    return int(np.argmax(ticks))


def _programme_ticks(track: Track, horizon_s: float) -> int:
    """Counts 0.1 s ticks of programme, up to `_ENOUGH_TICKS`; -1 if nothing decodes."""
    count = -1
    for start_s, rate, samples, _ in decoded_blocks(track, Timeline(track, None, mark_s=0)):
        tick = rate // 10
        ticks = np.nan_to_num(samples[: len(samples) // tick * tick]).reshape(-1, tick)
        count = max(count, 0) + (0 if is_timecode(samples, rate) else _count_active(ticks))
        if count >= _ENOUGH_TICKS or start_s > horizon_s:
            break
    return count


def _count_active(ticks: NDArray[np.float32]) -> int:
    """Ticks that are audible, and neither one unchanging tone nor steady noise."""
    ticks = ticks[ticks.var(axis=1) > _AUDIBLE_POWER]
    if len(ticks) < 2:
        return 0
    centred = ticks - ticks.mean(axis=1, keepdims=True)
    power = np.abs(np.fft.rfft(centred * np.hanning(ticks.shape[1]))) ** 2
    tone_bins = np.argsort(power.sum(axis=0))[-_TONE_BINS:]
    rich = power[power[:, tone_bins].sum(axis=1) < _TONE_SHARE * power.sum(axis=1)]
    if len(rich) < len(ticks) / 2:  # the rest are the clicks of an interrupted tone
        return 0
    bands = np.add.reduceat(rich, [20, 80], axis=1)  # from 200 Hz and from 800 Hz
    return len(rich) if np.std(10 * np.log10(bands + 1e-12), axis=0).max() > _STEADY_DB else 0
