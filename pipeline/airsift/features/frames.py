"""Samples to per-frame values. Two transforms serve both papers and the net."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from airsift.features.mel import MelBank, cepstral_basis
from airsift.grid import BLOCK_S, LONG_FRAMES_PER_S, SAMPLE_RATE, SHORT_FRAMES_PER_S, TICKS_PER_S

Floats = NDArray[np.float32]

SHORT_HOP = SAMPLE_RATE // SHORT_FRAMES_PER_S
LONG_HOP = SAMPLE_RATE // LONG_FRAMES_PER_S
MEL_BANDS = 80
ROLLOFF_SHARE = 0.85
MEL_FLOOR = np.float32(1e-10)

_LOOKAHEAD = 3 * SHORT_HOP
_TINY = np.float32(1e-12)
_DB_PER_NEPER = np.float32(10 / np.log(10))
_HZ = np.fft.rfftfreq(2 * SHORT_HOP, 1 / SAMPLE_RATE).astype(np.float32)
_SUM_AND_MOMENT = np.stack([np.ones_like(_HZ), _HZ], axis=1)
_GROUP = 16
_SUM_BEFORE_GROUP = (_HZ[:, None] < _HZ[:-1:_GROUP]).astype(np.float32)
_SUM_UP_TO_BIN = np.triu(np.ones((_GROUP, _GROUP), np.float32))
_HANN = {hop: np.hanning(2 * hop + 1)[:-1].astype(np.float32) for hop in (SHORT_HOP, LONG_HOP)}
_LONG_MEL = MelBank(2 * LONG_HOP, MEL_BANDS)
_SHORT_MEL = MelBank(2 * SHORT_HOP, 40)
_FOUR_MFCCS = cepstral_basis(MEL_BANDS, 4) * _DB_PER_NEPER
_MFCC_SUM_AND_MEAN = _DB_PER_NEPER * np.stack(
    [cepstral_basis(40, 13).sum(axis=1), np.full(40, 1 / 40, np.float32)], axis=1
)


@dataclass(frozen=True)
class Frames:
    """Whole seconds of per-frame values. The first axis is time, at each field's own rate."""

    level: Floats
    """10 a second: the power of each tick, about its own mean."""
    rms: Floats
    """100 a second: RMS of 10 ms windows that do not overlap."""
    energy_20ms: Floats
    """100 a second: mean square."""
    energy_40ms: Floats
    """50 a second: mean square."""
    zcr: Floats
    """100 a second: sign changes per sample."""
    centroid: Floats
    """100 a second, in Hz."""
    rolloff: Floats
    """100 a second: the frequency in Hz under which `ROLLOFF_SHARE` of the magnitudes lie."""
    flux: Floats
    """100 a second: squared distance to the next frame's magnitudes, each scaled to sum to 1."""
    raw_flux: Floats
    """100 a second: Castan's equation 3, against the next frame."""
    mfcc_sum: Floats
    """100 a second: the sum of 13 MFCCs of 40 bands, from C0 up."""
    c0_db: Floats
    """100 a second: C0, scaled to be the mean of the 40 bands in dB."""
    mel: Floats
    """(40 a second, `MEL_BANDS`): mel power."""
    mfcc: Floats
    """(40 a second, 4): C0 to C3 of `mel` in dB."""

    @property
    def seconds(self) -> int:
        return len(self.level) // TICKS_PER_S

    @classmethod
    def join(cls, pieces: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in pieces]) for f in fields(cls)))


def frames_of(samples: NDArray[np.floating]) -> Frames:
    """The frames of 16 kHz mono samples, rounded up to whole seconds."""
    return Frames.join(list(frame_blocks([samples.astype(np.float32, copy=False)])))


def frame_blocks(samples: Iterable[Floats]) -> Iterator[Frames]:
    """`BLOCK_S` seconds of frames at a time, however the samples are cut up.

    The end is mirrored up to a whole second: zeros would look like a pause.
    """
    block = BLOCK_S * SAMPLE_RATE
    waiting = np.empty(0, np.float32)
    for arrived in samples:
        waiting = np.concatenate([waiting, arrived])
        while len(waiting) >= block + _LOOKAHEAD:
            yield _block_frames(waiting[: block + _LOOKAHEAD])
            waiting = waiting[block:]
    if len(waiting):
        waiting = np.pad(waiting, (0, -len(waiting) % SAMPLE_RATE + _LOOKAHEAD), "symmetric")
        for start in range(0, len(waiting) - _LOOKAHEAD, block):
            yield _block_frames(waiting[start : start + block + _LOOKAHEAD])


def _block_frames(samples: Floats) -> Frames:
    """`samples` is whole seconds and the lookahead."""
    hops = (len(samples) - _LOOKAHEAD) // SHORT_HOP
    samples = samples - _row_means(samples.reshape(-1, SHORT_HOP)).mean()
    by_hop = samples.reshape(-1, SHORT_HOP)
    power_10ms = np.vecdot(by_hop, by_hop) / SHORT_HOP
    power_20ms = (power_10ms[:-1] + power_10ms[1:]) / 2

    magnitudes = _magnitudes(samples, SHORT_HOP, hops + 1)
    sums, moments = (magnitudes @ _SUM_AND_MOMENT).T
    flux, raw_flux = _fluxes(magnitudes, sums + _TINY)
    magnitudes, sums, moments = magnitudes[:-1], sums[:-1], moments[:-1]
    rolloff = _rolloff(magnitudes, sums)
    short_mel = _SHORT_MEL(np.square(magnitudes, out=magnitudes))
    mfcc_sum, c0_db = (np.log(np.maximum(short_mel, MEL_FLOOR)) @ _MFCC_SUM_AND_MEAN).T

    magnitudes = _magnitudes(samples, LONG_HOP, hops * SHORT_HOP // LONG_HOP)
    mel = _LONG_MEL(np.square(magnitudes, out=magnitudes))
    return Frames(
        level=_tick_power(samples[:-_LOOKAHEAD]),
        rms=np.sqrt(power_10ms[:hops]),
        energy_20ms=power_20ms[:hops],
        energy_40ms=(power_20ms[0:hops:2] + power_20ms[2 : hops + 2 : 2]) / 2,
        zcr=_zero_crossing_rate(samples, hops),
        centroid=moments / (sums + _TINY),
        rolloff=rolloff,
        flux=flux,
        raw_flux=raw_flux,
        mfcc_sum=mfcc_sum,
        c0_db=c0_db,
        mel=mel,
        mfcc=np.log(np.maximum(mel, MEL_FLOOR)) @ _FOUR_MFCCS,
    )


def _magnitudes(samples: Floats, hop: int, count: int) -> Floats:
    """(count, hop + 1): Hann windows of two hops."""
    windows = as_strided(samples, (count, 2 * hop), (hop * samples.itemsize, samples.itemsize))
    return np.abs(scipy.fft.rfft(windows * _HANN[hop]))


def _row_means(rows: Floats) -> Floats:
    """A matrix product is several times faster than `mean`."""
    return rows @ np.ones(rows.shape[1], np.float32) / rows.shape[1]


def _tick_power(samples: Floats) -> Floats:
    by_tick = samples.reshape(-1, SAMPLE_RATE // TICKS_PER_S)
    centred = by_tick - _row_means(by_tick)[:, None]
    return np.vecdot(centred, centred) / by_tick.shape[1]


def _zero_crossing_rate(samples: Floats, hops: int) -> Floats:
    negative = samples[: (hops + 1) * SHORT_HOP + 1] < 0
    changes = (negative[1:] != negative[:-1]).view(np.uint8).reshape(-1, SHORT_HOP)
    per_hop = changes.sum(axis=1, dtype=np.uint8).astype(np.float32)
    # A frame's last change is with the first sample after it.
    return (per_hop[:-1] + per_hop[1:] - changes[1:, -1]) / (2 * SHORT_HOP)


def _fluxes(magnitudes: Floats, sums: Floats) -> tuple[Floats, Floats]:
    """Both distances follow from the same dot products: |a - b|^2 = a.a + b.b - 2 a.b."""
    own = np.vecdot(magnitudes, magnitudes)
    cross = np.vecdot(magnitudes[:-1], magnitudes[1:])
    scaled = own / sums**2
    flux = scaled[:-1] + scaled[1:] - 2 * cross / (sums[:-1] * sums[1:])
    raw_flux = np.sqrt(np.maximum(own[:-1] + own[1:] - 2 * cross, 0)) / magnitudes.shape[1]
    return np.maximum(flux, 0), raw_flux


def _rolloff(magnitudes: Floats, sums: Floats) -> Floats:
    """Finds the group of bins, then the bin: a running sum over all costs as much as the FFTs."""
    rows = np.arange(len(magnitudes))
    wanted = (ROLLOFF_SHARE * sums)[:, None] - magnitudes @ _SUM_BEFORE_GROUP
    group = np.maximum(np.count_nonzero(wanted > 0, axis=1) - 1, 0)
    in_group = magnitudes[:, :-1].reshape(len(rows), -1, _GROUP)[rows, group] @ _SUM_UP_TO_BIN
    return _HZ[group * _GROUP + np.count_nonzero(in_group < wanted[rows, group, None], axis=1)]
