"""Any channels to one, so that nothing cancels out and no dead channel dims the rest."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from airsift.audio.signals import is_data, is_timecode, unsteadiness_db

LOUDEST_SAMPLE = 1e5
"""Some editors store floats on the 16-bit scale. Anything far beyond that is damage."""

_WEIGHT_OF_CHANNEL = {"FC": 2**0.5, "LFE": 0.0, "LFE2": 0.0}
_WEIGHT_OF_CHANNEL |= dict.fromkeys(("BL", "BR", "BC", "SL", "SR"), 2**-0.5)
_DEAD_POWER = 1e-4
"""Of the loudest channel's."""
_AUDIBLE_POWER = 1e-5
_STEADY_DB = 0.5
_TIMECODE_DB = 2.0
"""A lossy codec makes its level waver."""
_PROBES = 512
_WILD = 1e30
_LEAST_KINSHIP = 0.1
"""Of a squared correlation. Channels that are this alike carry the same programme."""

Channels = Sequence[NDArray[Any]] | NDArray[Any]


def downmix(
    channels: Channels,
    names: Sequence[str],
    rate: int,
    *,
    out: NDArray[np.float32],
    from_tracks: bool = False,
) -> None:
    """Fills `out` with mono of full scale 1, and NaN where no channel holds a usable number.

    `from_tracks`: the first channel is a track with programme, and the others lie beside it.
    """
    dtype = channels[0].dtype
    full_scale = 1.0 if dtype.kind == "f" else 2.0 ** (8 * dtype.itemsize - 1)
    if dtype.kind == "u":
        channels = [channel - np.float32(full_scale) for channel in channels]

    def mix(channels: Channels) -> None:
        if len(channels) == 1:
            weights = [float(dtype.kind == "f" or not is_data(channels[0], full_scale))]
        else:
            products = _products(channels, full_scale)
            kept = _programme(channels, products, rate, full_scale, from_tracks)
            weights = _weights(products, names, kept)
        _sum(channels, [weight / full_scale for weight in weights], out)

    with np.errstate(all="ignore"):
        mix(channels)
        if not out @ out < LOUDEST_SAMPLE**2:
            usable = [np.abs(channel) < LOUDEST_SAMPLE * full_scale for channel in channels]
            mix([np.where(ok, one, 0) for ok, one in zip(usable, channels, strict=True)])
            out[~np.any(usable, axis=0)] = np.nan


def _sum(channels: Channels, weights: list[float], out: NDArray[np.float32]) -> None:
    if not (heard := [index for index, weight in enumerate(weights) if weight]):
        out[:] = np.nan
        return
    first, *others = heard
    if isinstance(channels, np.ndarray):  # interleaved samples convert far faster all together
        channels = list(channels.astype(np.float32, copy=False))
    mono = channels[first]
    for index in others:
        # Mostly the weights are equal in size, and one pass adds the channel.
        ratio = np.float32(weights[index] / weights[first])
        scaled = channels[index] if abs(ratio) == 1 else channels[index] * abs(ratio)
        mono = (np.add if ratio > 0 else np.subtract)(mono, scaled, out, dtype=np.float32)
    np.multiply(mono, np.float32(abs(weights[first])), out, dtype=np.float32)


def _products(channels: Channels, full_scale: float) -> list[list[float]]:
    """The channels' covariances, from a few samples. Lists, as numpy is slow on so little."""
    step = len(channels[0]) // _PROBES | 1
    probes = np.array([channel[::step] for channel in channels], np.float64)
    if not np.vdot(probes, probes) < _WILD**2:
        probes[~(np.abs(probes) < _WILD)] = 0
    probes -= np.add.reduce(probes, axis=1, keepdims=True) / (count := probes.shape[1])
    sums = np.vecdot(probes[:, None], probes).tolist()
    return [[one / (count * full_scale**2) for one in row] for row in sums]


def _programme(
    channels: Channels, products: list[list[float]], rate: int, full_scale: float, from_tracks: bool
) -> list[int]:
    """Data is never heard, timecode only alone, and a steady sound only if nothing else changes."""
    power = [row[index] for index, row in enumerate(products)]
    kept = list(range(len(channels)))
    is_balanced = min(power) > 0.01 * max(power)  # or their likeness may be crosstalk
    if (
        len(kept) == 2
        and is_balanced
        and products[0][1] ** 2 > _LEAST_KINSHIP * power[0] * power[1]
    ):
        return kept
    kept = [n for n in kept if power[n] < _AUDIBLE_POWER or not is_data(channels[n], full_scale)]
    swing = {n: unsteadiness_db(channels[n], rate) for n in kept if power[n]}
    timecode = {n for n in swing if swing[n] < _TIMECODE_DB and is_timecode(channels[n], rate)}
    steady = timecode | {n for n in swing if swing[n] < _STEADY_DB}
    if len(timecode) == len(kept):  # the quietest may be a silent channel into which it leaks
        return sorted(kept, key=power.__getitem__)[:1]
    others = [n for n in kept if n not in steady]
    if any(power[n] > _AUDIBLE_POWER for n in others) or (from_tracks and 0 in others):
        return others
    return [n for n in kept if n not in timecode]


def _weights(products: list[list[float]], names: Sequence[str], kept: list[int]) -> list[float]:
    """For a mean of the live channels, with those turned that oppose the loudest in phase."""
    weights = [0.0] * len(names)
    if not kept:
        return weights
    power = {index: products[index][index] for index in kept}
    live = {index: _WEIGHT_OF_CHANNEL.get(names[index], 1.0) for index in kept}
    loudest = max(kept, key=lambda index: power[index] if live[index] else -1)
    if power[loudest] < _DEAD_POWER * max(power.values()) or not live[loudest]:
        # Unnamed channels get guessed names, so the sound may well be in the "LFE".
        loudest = max(kept, key=power.__getitem__)
        live[loudest] = 1.0
    live = {n: weight for n, weight in live.items() if power[n] >= _DEAD_POWER * power[loudest]}
    total = sum(live.values())
    for index, weight in live.items():
        # Turning an unrelated channel by chance would put a click between two runs.
        least = math.sqrt(_LEAST_KINSHIP * power[index] * power[loudest])
        is_inverted = products[index][loudest] < -least
        weights[index] = (-weight if is_inverted else weight) / total
    return weights
