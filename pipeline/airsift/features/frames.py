"""Samples to per-frame values. Two transforms serve both papers and the net."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import batched, islice
from typing import Self

import numpy as np
import scipy
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from airsift.features import short_term
from airsift.features.mel import MelBank
from airsift.features.short_term import SHORT_HOP, Floats
from airsift.grid import BLOCK_S, LONG_FRAMES_PER_S, SAMPLE_RATE, TICKS_PER_S

LONG_HOP = SAMPLE_RATE // LONG_FRAMES_PER_S
MEL_BANDS = 80

_LOOKAHEAD = 3 * SHORT_HOP
_BLOCKS_IN_A_ROW = 24
"""Decoding, transforms and a net each run faster for not taking turns every few seconds."""
_HANN = {hop: np.hanning(2 * hop + 1)[:-1].astype(np.float32) for hop in (SHORT_HOP, LONG_HOP)}
_LONG_MEL = MelBank(MEL_BANDS)
_SHORT_MEL = MelBank(40)


@dataclass(frozen=True)
class Frames:
    """Whole seconds of per-frame values, as `short_term` defines them: 100 a second if not said."""

    level: Floats
    """The power of each tick, about its own mean."""
    rms: Floats
    """Of 10 ms windows that do not overlap."""
    energy_20ms: Floats
    energy_40ms: Floats
    """50 a second."""
    zcr: Floats
    centroid: Floats
    rolloff: Floats
    flux: Floats
    spectrum_flux: Floats
    sum_mfcc: Floats
    c0_db: Floats
    mel: Floats
    """(40 a second, `MEL_BANDS`): mel power."""
    mfcc: Floats
    """(40 a second, 4)."""
    samples: tuple[Floats, ...]
    """Of each block, for a model that has a front end of its own. Joining does not copy them."""

    @property
    def seconds(self) -> int:
        return len(self.level) // TICKS_PER_S

    @classmethod
    def join(cls, pieces: Sequence[Self]) -> Self:
        names = (field.name for field in fields(cls) if field.name != "samples")
        arrays = {name: np.concatenate([getattr(p, name) for p in pieces]) for name in names}
        return cls(**arrays, samples=tuple(block for p in pieces for block in p.samples))


def frames_of(samples: NDArray[np.floating]) -> Frames:
    """The frames of 16 kHz mono samples, rounded up to whole seconds."""
    return Frames.join(list(frame_blocks([samples.astype(np.float32, copy=False)])))


def frame_blocks(samples: Iterable[Floats], most_blocks: int | None = None) -> Iterator[Frames]:
    """`BLOCK_S` seconds of frames at a time, however the samples are cut up."""
    blocks = islice(_sample_blocks(samples), most_blocks)
    for batch in batched(blocks, _BLOCKS_IN_A_ROW, strict=False):
        yield from list(map(_block_frames, batch))


def _sample_blocks(samples: Iterable[Floats]) -> Iterator[Floats]:
    """Each is an array of its own: whole seconds, and the lookahead.

    The end is mirrored up to a whole second: zeros would look like a pause.
    """
    step = BLOCK_S * SAMPLE_RATE
    block, filled = np.empty(step + _LOOKAHEAD, np.float32), 0
    for arrived in samples:
        while taken := min(len(arrived), len(block) - filled):
            block[filled : (filled := filled + taken)], arrived = arrived[:taken], arrived[taken:]
            if filled == len(block):
                full, block, filled = block, np.empty_like(block), _LOOKAHEAD
                block[:filled] = full[step:]
                yield full
    if filled:
        rest = np.pad(block[:filled], (0, -filled % SAMPLE_RATE + _LOOKAHEAD), "symmetric")
        yield from (rest[at : at + len(block)].copy() for at in range(0, filled, step))


def _block_frames(samples: Floats) -> Frames:
    hops = (len(samples) - _LOOKAHEAD) // SHORT_HOP
    samples -= _row_means(samples.reshape(-1, SHORT_HOP)).mean()
    by_hop = samples.reshape(-1, SHORT_HOP)
    power_10ms = np.vecdot(by_hop, by_hop) / SHORT_HOP
    energy_20ms = short_term.frame_energy(power_10ms)

    spectra = short_term.Spectra.of(_magnitudes(samples, SHORT_HOP, hops + 1))
    rolloff = short_term.spectral_rolloff(spectra)  # before the magnitudes are squared in place
    magnitudes = spectra.magnitudes[:-1]
    sum_mfcc, c0_db = short_term.sum_mfcc_and_c0(_SHORT_MEL(np.square(magnitudes, out=magnitudes)))

    magnitudes = _magnitudes(samples, LONG_HOP, hops * SHORT_HOP // LONG_HOP)
    mel = _LONG_MEL(np.square(magnitudes, out=magnitudes))
    return Frames(
        samples=(samples[:-_LOOKAHEAD],),
        level=_tick_power(samples[:-_LOOKAHEAD]),
        rms=np.sqrt(power_10ms[:hops]),
        energy_20ms=energy_20ms[:hops],
        energy_40ms=short_term.frame_energy(energy_20ms[::2]),
        zcr=short_term.zero_crossing_rate(samples, hops),
        centroid=short_term.spectral_centroid(spectra),
        rolloff=rolloff,
        flux=short_term.spectral_flux(spectra),
        spectrum_flux=short_term.spectrum_flux(spectra),
        sum_mfcc=sum_mfcc,
        c0_db=c0_db,
        mel=mel,
        mfcc=short_term.mfccs(mel),
    )


def _magnitudes(samples: Floats, hop: int, count: int) -> Floats:
    """(count, hop + 1): Hann windows of two hops."""
    windows = as_strided(samples, (count, 2 * hop), (hop * samples.itemsize, samples.itemsize))
    with np.errstate():  # which puts the size back
        np.setbufsize(hop)  # or numpy copies both factors into its buffers first
        tapered = windows * _HANN[hop]
    return np.abs(scipy.fft.rfft(tapered))


def _row_means(rows: Floats) -> Floats:
    """A matrix product is several times faster than `mean`."""
    return rows @ np.ones(rows.shape[1], np.float32) / rows.shape[1]


def _tick_power(samples: Floats) -> Floats:
    by_tick = samples.reshape(-1, SAMPLE_RATE // TICKS_PER_S)
    centred = by_tick - _row_means(by_tick)[:, None]
    return np.vecdot(centred, centred) / by_tick.shape[1]
