"""Audio files out of Debian packages, which are unpacked but never installed."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import soundfile
import soxr

from airsift.grid import SAMPLE_RATE

_DRASCULA_VOICE = {"samplerate": 11_025, "channels": 1, "format": "RAW", "subtype": "PCM_U8"}


def files_of(package: str, pattern: str, cache: Path) -> list[Path]:
    """The package's files whose paths match `pattern`. It is fetched if `cache` lacks it."""
    folder = cache / package
    if not folder.exists():
        unfinished = cache / f"{package}.part"
        unfinished.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", "-qq", package], cwd=unfinished, check=True)
        (archive,) = unfinished.glob("*.deb")
        subprocess.run(["dpkg-deb", "-x", archive, unfinished], check=True)
        archive.unlink()
        for pack in list(unfinished.rglob("*.pk3")):
            shutil.unpack_archive(pack, pack.with_suffix(""), "zip")
        unfinished.rename(folder)
    return [
        path
        for path in sorted(folder.rglob("*"))
        if re.search(pattern, f"/{path.relative_to(folder)}")
        and path.is_file()
        and not path.is_symlink()
    ]


def read(path: Path, start_s: float = 0, length_s: float = 3600) -> np.ndarray:
    """16 kHz mono samples."""
    with soundfile.SoundFile(path, **(_DRASCULA_VOICE if path.suffix == ".ALS" else {})) as sound:
        sound.seek(int(start_s * sound.samplerate))
        channels = sound.read(int(length_s * sound.samplerate), "float32", always_2d=True)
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


def trimmed(samples: np.ndarray) -> np.ndarray:
    """Without the near-silence at either end, and levelled."""
    peak = np.abs(samples).max(initial=0)
    loud = np.flatnonzero(np.abs(samples) > peak / 50)
    if not len(loud):
        return samples[:0]
    samples = samples[max(loud[0] - 800, 0) : loud[-1] + 1600]
    return samples * (0.05 / np.sqrt(np.mean(samples**2)))
