"""Any channels to one, so that nothing cancels out and no dead channel dims the rest."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

LOUDEST_SAMPLE = 1e5
"""Some editors store floats on the 16-bit scale. Anything far beyond that is damage."""

_WEIGHT_OF_CHANNEL = {"FC": 2**0.5, "LFE": 0.0, "LFE2": 0.0}
_WEIGHT_OF_CHANNEL |= dict.fromkeys(("BL", "BR", "BC", "SL", "SR"), 2**-0.5)
_DEAD_POWER = 1e-4
"""Of the loudest channel's."""
_PROBES = 512


def downmix(channels: Sequence[NDArray[np.number]], names: Sequence[str]) -> NDArray[np.float32]:
    """Mono with a full scale of 1, and NaN where no channel holds a usable number."""
    dtype = channels[0].dtype
    full_scale = 1.0 if dtype.kind == "f" else 2.0 ** (8 * dtype.itemsize - 1)
    if dtype.kind == "u":
        channels = [channel - np.float32(full_scale) for channel in channels]
    with np.errstate(all="ignore"):
        mono = _mix(channels, names, full_scale)
        if not mono @ mono < LOUDEST_SAMPLE**2:
            usable = [np.abs(channel) < LOUDEST_SAMPLE for channel in channels]
            mended = [
                np.where(ok, channel, 0) for ok, channel in zip(usable, channels, strict=True)
            ]
            mono = _mix(mended, names, full_scale)
            mono[~np.any(usable, axis=0)] = np.nan
    return mono


def _mix(
    channels: Sequence[NDArray[np.number]], names: Sequence[str], full_scale: float
) -> NDArray[np.float32]:
    """A weighted mean of the live channels, each turned to agree in phase with the loudest."""
    weights = _weights(channels, names) if len(channels) > 1 else np.ones(1)
    first, *others = np.flatnonzero(weights).tolist()
    mono = channels[first].astype(np.float32)
    for index in others:
        # Mostly the weights are equal, and one pass adds the channel.
        ratio = np.float32(weights[index] / weights[first])
        np.add(
            mono, channels[index] if ratio == 1 else channels[index] * ratio, mono, dtype=np.float32
        )
    mono *= np.float32(weights[first] / full_scale)
    return mono


def _weights(channels: Sequence[NDArray[np.number]], names: Sequence[str]) -> NDArray[np.float64]:
    step = len(channels[0]) // _PROBES | 1
    probes = np.array([channel[::step] for channel in channels], np.float64)
    probes[~(np.abs(probes) < 1e30)] = 0
    probes -= probes.mean(axis=1, keepdims=True)
    weights = np.array([_WEIGHT_OF_CHANNEL.get(name, 1.0) for name in names])
    power = np.vecdot(probes, probes)
    loudest = np.argmax(power * (weights > 0))
    if power[loudest] < _DEAD_POWER * power.max() or not weights[loudest]:
        # Unnamed channels get guessed names, so the sound may well be in the "LFE".
        loudest = np.argmax(power)
        weights[loudest] = 1
    weights *= power >= _DEAD_POWER * power[loudest]
    weights /= weights.sum()
    signs = np.where(probes @ probes[loudest] < 0, -1, 1)
    return weights * signs * signs[np.flatnonzero(weights)[0]]
