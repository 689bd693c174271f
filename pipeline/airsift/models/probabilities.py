"""From a chance per class to a verdict, for the models of both papers."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from airsift.labels import LABEL_NAMES, Label
from airsift.models.base import Decoding, Verdict

LEARNT_LABELS = (Label.SPEECH, Label.MUSIC, Label.BOTH, Label.NOISE)

_LARGEST_BIAS = 40.0


def labels_named(names: Iterable[str]) -> tuple[Label, ...]:
    """Raises ValueError unless they are two or more of `LEARNT_LABELS`."""
    labels = tuple(Label(LABEL_NAMES.index(name)) for name in names)
    if not 2 <= len(set(labels) & set(LEARNT_LABELS)) == len(labels):
        raise ValueError("its classes are not two or more of speech, music, both and noise")
    return labels


def verdict_of(
    chances: NDArray[np.float32], labels: Sequence[Label], decoding: Decoding
) -> Verdict:
    """`chances` is (n, classes), with rows that sum to one."""
    values = np.array(labels, np.int8)
    holds = np.stack([values & Label.SPEECH.value, values & Label.MUSIC.value], axis=1) > 0
    if decoding.speech_bias or decoding.music_bias:
        biases = np.clip([decoding.speech_bias, decoding.music_bias], -_LARGEST_BIAS, _LARGEST_BIAS)
        weighted = chances * np.exp(holds @ biases)
        chances = (weighted / weighted.sum(axis=1, keepdims=True)).astype(np.float32)
    best = chances.argmax(axis=1)
    speech, music = (chances @ holds.astype(np.float32)).T
    return Verdict(values[best], chances[np.arange(len(best)), best], speech, music)
