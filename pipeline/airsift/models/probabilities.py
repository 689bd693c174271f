"""From a probability per class to a prediction, for the models of both papers."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from airsift.labels import LABEL_NAMES, Label
from airsift.models.base import DecisionOptions, Prediction

LEARNT_LABELS = (Label.SPEECH, Label.MUSIC, Label.BOTH, Label.NOISE)

_LARGEST_BIAS = 40.0


def labels_named(names: Iterable[str]) -> tuple[Label, ...]:
    """Raises ValueError unless they are two or more of `LEARNT_LABELS`."""
    labels = tuple(Label(LABEL_NAMES.index(name)) for name in names)
    if not 2 <= len(set(labels) & set(LEARNT_LABELS)) == len(labels):
        raise ValueError("its classes are not two or more of speech, music, both and noise")
    return labels


def prediction_of(
    probabilities: NDArray[np.float32], labels: Sequence[Label], options: DecisionOptions
) -> Prediction:
    """`probabilities` is (n, classes), with rows that sum to one."""
    values = np.array(labels, np.int8)
    holds = np.stack([values & Label.SPEECH.value, values & Label.MUSIC.value], axis=1) > 0
    if options.speech_bias or options.music_bias:
        biases = np.clip([options.speech_bias, options.music_bias], -_LARGEST_BIAS, _LARGEST_BIAS)
        weighted = probabilities * np.exp(holds @ biases)
        probabilities = (weighted / weighted.sum(axis=1, keepdims=True)).astype(np.float32)
    best = probabilities.argmax(axis=1)
    speech, music = (probabilities @ holds.astype(np.float32)).T
    return Prediction(values[best], probabilities[np.arange(len(best)), best], speech, music)
