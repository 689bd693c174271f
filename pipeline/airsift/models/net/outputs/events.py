"""Sounds that are tagged wherever they are heard: laughter, applause and singing."""

from functools import partial

import numpy as np

from airsift.features.frames import Floats
from airsift.labels import Label
from airsift.models.net.outputs.base import Labels, Output, Truth, is_one_of
from airsift.models.net.viterbi import run_means, sigmoid, viterbi

AUDIBLE_SHARE = 0.06
"""Of a mixture's power. Under it, the net is not told whether it should hear the sound."""
MAX_LOG_ODDS = 4.0
SWITCH_COST = 8.0


def _target(kinds: tuple[str, ...], doubtful: tuple[str, ...], truth: Truth) -> Floats:
    audible = truth.power(*kinds) > AUDIBLE_SHARE * truth.power(*truth.powers)
    absent = truth.power(*kinds, *doubtful, "both") == 0
    return np.select([audible, absent], [0.99, 0.001], np.nan).astype(np.float32)


def _tags(
    tag: str, within: tuple[Label, ...], log_odds: Floats, labels: Labels
) -> dict[str, Floats]:
    allowed = is_one_of(labels, within)
    evidence = np.where(allowed, np.clip(log_odds, -MAX_LOG_ODDS, MAX_LOG_ODDS), -MAX_LOG_ODDS)
    if not (present := viterbi(evidence, SWITCH_COST) & allowed).any():
        return {tag: np.zeros_like(evidence)}
    return {tag: sigmoid(run_means(evidence, present)) * present}


def _event(
    tag: str, kinds: tuple[str, ...], doubtful: tuple[str, ...], within: tuple[Label, ...]
) -> Output:
    target, tags = partial(_target, kinds, doubtful), partial(_tags, tag, within)
    return Output(tag, target, needs=(kinds[0], *doubtful), weight=0.7, tags=tags)


_MUSIC = (Label.MUSIC, Label.BOTH)
_SOUND = (*_MUSIC, Label.SPEECH, Label.NOISE)

OUTPUTS = (
    _event("laughter", ("laughter",), ("crowd",), _SOUND),
    _event("applause", ("applause",), ("crowd",), _SOUND),
    _event("singing", ("a-cappella", "song", "made-singing", "rap"), (), _MUSIC),
)
