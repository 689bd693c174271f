"""The ways in which labels, and the names of a user's own classes, are spelled."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from functools import lru_cache

from airsift.errors import UsageError
from airsift.inputs.sheets import plain_name
from airsift.labels import Label

LabelMap = Mapping[str, str] | Iterable[str] | None
"""`{"talk": "speech"}`, or `["talk=speech"]` as the command line gives it."""

IGNORE = "ignore"
LONGEST_CLASS_NAME = 200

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
    """Letter case, spacing and punctuation never matter to a label."""

    def __init__(
        self, label_map: LabelMap, tags: Collection[str] = (), *, any_class: bool = False
    ) -> None:
        self._tags = {class_key(tag): tag for tag in tags}
        voices = {tag: Label.SPEECH for tag in ("female_voice", "male_voice") if tag not in tags}
        self._labels = _OWN | _COMMON | voices | label_pairs(label_map)
        self.any_class = any_class
        """Whether a text that is no label names a class."""

    def __contains__(self, text: str) -> bool:
        return _key(text) in self._labels or self.is_tag(text)

    def is_tag(self, text: str) -> bool:
        return class_key(text) in self._tags

    def meaning(self, text: str, where: str) -> Label | str | None:
        """A label, the name of a class, or None for a text that is to be ignored."""
        if _key(text) in self._labels:
            return self._labels[_key(text)]
        if self.is_tag(text):
            return self._tags[class_key(text)]
        if not self.any_class:
            raise UsageError(
                f"{where}: unknown label {text!r}. The labels are {_CHOICES}. "
                f"Map others with --label-map {text + '=LABEL'!r}, where LABEL may be {IGNORE}, "
                "or teach them as classes of your own with `train --kind tagger`."
            )
        name = " ".join(unicodedata.normalize("NFC", text).split())
        if not 0 < len(name) <= LONGEST_CLASS_NAME or re.search("[\0-\x1f\ud800-\udfff]", name):
            raise UsageError(
                f"{where}: {text[:80]!r} cannot name a class. "
                f"A name is plain text of 1 to {LONGEST_CLASS_NAME} characters."
            )
        return name


@lru_cache(1024)
def class_key(name: str) -> str:
    """`Phone-in` and `phone in` are one class. Marks stay, as in many scripts they are vowels."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFC", name).casefold()).strip()


@lru_cache(1024)
def _key(text: str) -> str:
    # A label such as "?" is all punctuation, and `plain_name` drops the marks of other scripts.
    return (class_key(text) if _has_marks(text) else plain_name(text)) or text.strip()


def _has_marks(text: str) -> bool:
    return any(
        unicodedata.category(letter)[0] == "M" for letter in unicodedata.normalize("NFD", text)
    )
