"""Reading audio files, whole or in excerpts."""

from pathlib import Path

import numpy as np
import soundfile
import soxr

from airsift.grid import SAMPLE_RATE

_DRASCULA_VOICE = {"samplerate": 11_025, "channels": 1, "format": "RAW", "subtype": "PCM_U8"}


def read(path: Path, start_s: float = 0, length_s: float = 3600) -> np.ndarray:
    """16 kHz mono samples."""
    with soundfile.SoundFile(path, **(_DRASCULA_VOICE if path.suffix == ".ALS" else {})) as sound:
        if start_s:  # GSM cannot seek
            sound.seek(int(start_s * sound.samplerate))
        channels = sound.read(
            min(int(length_s * sound.samplerate), sound.frames), "float32", always_2d=True
        )
    mono = channels @ np.full(sound.channels, 1 / sound.channels, np.float32)
    return soxr.resample(mono, sound.samplerate, SAMPLE_RATE)


def excerpts(path: Path, count: int, length_s: float) -> list[np.ndarray]:
    """Up to `count` evenly spread excerpts that do not overlap. A jingle gives none."""
    duration_s = soundfile.info(path).duration
    if duration_s < 8:
        return []
    count = int(np.clip(duration_s // length_s, 1, count))
    gap_s = max(duration_s - count * length_s, 0) / (count + 1)
    return [read(path, gap_s + i * (gap_s + length_s), length_s) for i in range(count)]


def trimmed(samples: np.ndarray, floor: float = 0.02) -> np.ndarray:
    """Without what lies under `floor` times the peak at either end, and levelled."""
    peak = np.abs(samples).max(initial=0)
    loud = np.flatnonzero(np.abs(samples) > peak * floor)
    if not len(loud):
        return samples[:0]
    samples = samples[max(loud[0] - 800, 0) : loud[-1] + 1600]
    return samples * (0.05 / np.sqrt(np.mean(samples**2)))


def joined(
    clips: list[np.ndarray], longest_gap_s: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """The clips in a row with gaps between them, cut into pieces of up to 30 s."""
    gaps = (rng.random(len(clips)) * longest_gap_s * SAMPLE_RATE).astype(int)
    whole = np.concatenate([np.pad(clip, (0, gap)) for clip, gap in zip(clips, gaps, strict=True)])
    return np.array_split(whole, 1 + len(whole) // (30 * SAMPLE_RATE))
