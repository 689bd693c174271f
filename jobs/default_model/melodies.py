"""Random tunes, as degrees of a scale."""

import numpy as np

SCALES = (
    (0, 2, 4, 5, 7, 9, 11),
    (0, 2, 4, 5, 7, 9, 11),
    (0, 2, 3, 5, 7, 8, 10),
    (0, 2, 3, 5, 7, 9, 10),
    (0, 1, 4, 5, 7, 8, 10),
)


def pitch_of(degree: np.ndarray | int, scale: tuple[int, ...]) -> np.ndarray:
    """Semitones above the key note."""
    return np.take(scale, np.mod(degree, 7)) + 12 * np.floor_divide(degree, 7)


def melody(notes: int, rng: np.random.Generator) -> np.ndarray:
    """Scale degrees that move mostly by step and stay within about an octave."""
    steps = rng.choice([-3, -2, -1, -1, -1, 0, 0, 1, 1, 1, 2, 3], notes)
    return np.abs((np.cumsum(steps) + rng.integers(14)) % 14 - 7) - 2
