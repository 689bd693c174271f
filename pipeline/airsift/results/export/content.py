"""What the options of an export keep of each recording."""

from collections.abc import Sequence
from dataclasses import dataclass

from airsift.errors import UsageError
from airsift.features.frames import Floats
from airsift.labels import ANY_SPEECH, SHOWN_LABELS
from airsift.results.export.registry import FORMATS, Format
from airsift.results.export.shaping import VOICES, Exported, by_voice, renamed, within
from airsift.results.export.talk import spans_of_talk


@dataclass(frozen=True)
class Content:
    format_name: str
    labels: Sequence[str]
    tags: Sequence[str]
    """Those asked for by name. Like `labels`, none means that they restrict nothing."""
    with_tags: bool
    speech_spans: bool
    pad_s: float
    longest_s: float

    def __post_init__(self) -> None:
        if self.format_name not in FORMATS:
            raise UsageError(f"No format {self.format_name!r}. Choose from {', '.join(FORMATS)}.")
        known, scope = list(SHOWN_LABELS), ""
        if self.speech_spans:
            known, scope = list(ANY_SPEECH), " in speech spans"
        elif layers := self.format.names:
            known = [label for label in known if any(label in layer for layer in layers)]
            scope = f" in {self.format_name} files"
        if unknown := [label for label in self.labels if label not in SHOWN_LABELS]:
            raise UsageError(
                f"No label {unknown[0]!r}. Choose from {', '.join(known)}. For a tag, use --tag."
            )
        if self.labels and not set(self.labels) & set(known):
            raise UsageError(f"No label {self.labels[0]!r}{scope}. Choose from {', '.join(known)}.")
        if self.with_tags and self.format.names:
            raise UsageError(f"{self.format_name} files hold no tags. --tag keeps a tag's time.")
        if not (0 <= self.pad_s < 1e9 and 1 <= self.longest_s < 1e9):
            raise UsageError("--pad-seconds must be 0 or more, and --max-seconds 1 or more.")

    @property
    def format(self) -> Format:
        return FORMATS[self.format_name]

    @property
    def tags_beside_labels(self) -> bool:
        return self.with_tags or (self.format.tags == "always" and not self.speech_spans)

    @property
    def tags_needed(self) -> list[str]:
        return list(dict.fromkeys([*self.tags, *VOICES * self.format.by_voice]))

    def of(self, labelled: Exported, level_db: Floats | None) -> Exported:
        """`labelled` has all its segments, and `tags_needed` or else all tags."""
        segments, tags = labelled.spans, labelled.tags
        if self.tags and (self.speech_spans or not self.tags_beside_labels):
            segments = within(segments, (span for tag in self.tags for span in tags[tag]))
        kept = [span for span in segments if not self.labels or span.label in self.labels]
        if self.format.names and not self.speech_spans:
            # `--label music` means all that this format calls music, which may include `both`.
            layers = (
                {
                    old: new
                    for old, new in layer.items()
                    if not self.labels or {old, new} & {*self.labels}
                }
                for layer in self.format.names
            )
            spans = sorted(span for layer in layers for span in renamed(segments, layer))
            spans = by_voice(spans, tags) if self.format.by_voice else spans
            return labelled._replace(spans=spans, tags={})
        if self.labels:
            tags = {tag: within(spans, kept) for tag, spans in tags.items()}
        if self.speech_spans:
            spans = spans_of_talk(
                kept, labelled.duration_s, level_db, pad_s=self.pad_s, longest_s=self.longest_s
            )
            return labelled._replace(spans=spans, tags=tags if self.with_tags else {})
        is_only_tags = self.tags and not self.tags_beside_labels
        return labelled._replace(spans=[] if is_only_tags else kept, tags=tags)
