"""The registry of export formats. It names writers without importing them, for `--help`."""

from collections.abc import Iterable, Iterator
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from airsift.results.export.formats import Exported
    from airsift.results.mirror import Mirror


class Format(NamedTuple):
    writer: str
    """A function of this package, as `module:name`."""
    extension: str | None = None
    """With one, `writer` gives the text of one recording's file. Without, it acts as `files`."""
    by_confidence: bool = False
    """Whether the least confident recordings come first."""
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


FORMATS = {
    "audacity": Format("formats:audacity", ".txt"),
    "mirex": Format("formats:mirex", ".txt"),
    "ina": Format("formats:ina", ".csv", by_voice=True),
    "ina-speech": Format("formats:ina", ".csv"),
    "textgrid": Format("formats:textgrid", ".TextGrid"),
    "rttm": Format("formats:rttm", ".rttm"),
    "vtt": Format("formats:vtt", ".vtt"),
    "label-studio": Format("label_studio:task_files", by_confidence=True),
}
