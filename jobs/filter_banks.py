"""Writes the matrices that airsift takes from librosa, whose import is too slow for labelling.

python -m jobs.filter_banks    # rewrites pipeline/airsift/features/filter_banks.npz
"""

from pathlib import Path

import librosa
import numpy as np

from airsift.grid import SAMPLE_RATE

FILE = Path(__file__).parents[1] / "pipeline/airsift/features/filter_banks.npz"
RANGE_HZ = {"fmin": 40.0, "fmax": 7400.0}
BANKS = ((80, 800, 4), (40, 320, 13))
"""Bands, samples in a window, and cepstral coefficients."""


def matrices():
    for bands, window, coefficients in BANKS:
        # In float32, librosa rounds twice. Stored features were made with one rounding.
        mel = librosa.filters.mel(
            sr=SAMPLE_RATE, n_fft=window, n_mels=bands, dtype=np.float64, **RANGE_HZ
        )
        dct = librosa.feature.mfcc(S=np.eye(bands), n_mfcc=coefficients)
        yield f"mel_{bands}", np.ascontiguousarray(mel.T, np.float32)
        yield f"dct_{bands}", np.ascontiguousarray(dct.T, np.float32)
        yield f"edges_hz_{bands}", librosa.mel_frequencies(bands + 2, **RANGE_HZ)


if __name__ == "__main__":
    np.savez_compressed(FILE, **dict(matrices()))
