"""The registry of export formats. It names writers without importing them, for `--help`."""

from collections.abc import Iterable, Iterator, Mapping
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal, NamedTuple

from airsift.labels import ANY_MUSIC, ANY_SPEECH

if TYPE_CHECKING:
    from airsift.results.export.shaping import Exported
    from airsift.results.mirror import Mirror


class Format(NamedTuple):
    writer: str | None
    """A function of this package, as `module:name`. None for clips of the audio."""
    extension: str | None = None
    """With one, `writer` gives the text of one recording's file. Without, it acts as `files`."""
    names: tuple[Mapping[str, str], ...] = ()
    """Its own names for labels, if it has any: a mapping for each layer of rows. It has no tags."""
    tags: Literal["when asked", "always"] = "when asked"
    """`always` for a format that keeps tags apart from labels."""
    for_review: bool = False
    """Whether it comes back corrected. Then the least confident recordings come first."""
    by_voice: bool = False
    """Whether talk is cut and named by its voice's tag."""

    def files(
        self, recordings: Iterable["Exported"], mirror: "Mirror", audio_url: str | None
    ) -> Iterator[tuple[str, str]]:
        """The name and text of each file."""
        write = resolve_name(f"{__package__}.{self.writer}")
        if self.extension is None:
            return write(recordings, mirror, audio_url)
        return ((labelled.name + self.extension, write(labelled)) for labelled in recordings)


_TALK = dict.fromkeys(ANY_SPEECH, "speech")
_MIREX = (_TALK, dict.fromkeys(ANY_MUSIC, "music"))
_INA = (
    {**_TALK, "music": "music", "noise": "noise", "silence": "noEnergy", "missing": "noEnergy"},
)

FORMATS = {
    "audacity": Format("formats:tabbed", ".txt"),
    "mirex": Format("formats:tabbed", ".txt", _MIREX),
    "ina": Format("formats:ina", ".csv", _INA, by_voice=True),
    "ina-speech": Format("formats:ina", ".csv", _INA),
    "textgrid": Format("formats:textgrid", ".TextGrid", tags="always"),
    "rttm": Format("formats:rttm", ".rttm"),
    "vtt": Format("formats:vtt", ".vtt"),
    "label-studio": Format("label_studio:task_files", tags="always", for_review=True),
    "wav": Format(None, ".wav"),
    "flac": Format(None, ".flac"),
}
