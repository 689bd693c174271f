"""The ways in which labels are spelled."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from airsift.errors import UsageError
from airsift.inputs.sheets import plain_name
from airsift.labels import Label

LabelMap = Mapping[str, str] | Iterable[str] | None
"""`{"talk": "speech"}`, or `["talk=speech"]` as the command line gives it."""

IGNORE = "ignore"

_OWN: dict[str, Label | None] = {label.text: label for label in Label} | {
    IGNORE: None,
    Label.UNCLASSIFIED.text: None,
}
_COMMON = {
    "s": Label.SPEECH,  # MIREX
    "m": Label.MUSIC,
    "noenergy": Label.SILENCE,  # inaSpeechSegmenter
    "female": Label.SPEECH,
    "male": Label.SPEECH,
    "speech_music": Label.BOTH,
    "music_speech": Label.BOTH,
    "speech_and_music": Label.BOTH,
    "speech_over_music": Label.BOTH,
}
_CHOICES = "speech, music, both, noise, silence"


def label_pairs(label_map: LabelMap) -> dict[str, Label | None]:
    """From each plain spelling to its label, or to None for `ignore`."""
    if isinstance(label_map, Mapping):
        pairs = list(label_map.items())
    else:
        texts = [label_map] if isinstance(label_map, str) else label_map or ()
        pairs = [text.rpartition("=")[::2] for text in texts]
    for spelling, name in pairs:
        if not spelling or plain_name(str(name)) not in _OWN:
            raise UsageError(
                f"Cannot map {spelling!r} to {name!r}. "
                f"Write SPELLING=LABEL, where LABEL is {_CHOICES} or {IGNORE}."
            )
    return {_key(spelling): _OWN[plain_name(name)] for spelling, name in pairs}


class Spellings:
    """Letter case, spacing and punctuation never matter."""

    def __init__(self, label_map: LabelMap) -> None:
        self._labels = _OWN | _COMMON | label_pairs(label_map)

    def __contains__(self, text: str) -> bool:
        return _key(text) in self._labels

    def label(self, text: str, where: str) -> Label | None:
        """None for a label that is to be ignored."""
        try:
            return self._labels[_key(text)]
        except KeyError:
            raise UsageError(
                f"{where}: unknown label {text!r}. The labels are {_CHOICES}. "
                f"Map others with --label-map {text + '=LABEL'!r}, where LABEL may be {IGNORE}."
            ) from None


@lru_cache(1024)
def _key(text: str) -> str:
    return plain_name(text) or text.strip()  # a label such as "?" is all punctuation
