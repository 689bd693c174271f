"""What `airsift.train` returns and prints."""

from dataclasses import dataclass
from typing import Any

from airsift.models.base import Model
from airsift.models.knn_bn import KnnBn
from airsift.wording import counted


@dataclass(frozen=True)
class Training:
    out: str
    model: Model
    trained_on: dict[str, Any]
    """As the model file records it."""
    failed: dict[str, str]
    """The recordings that were left out, and why."""

    @property
    def held_out_error_rate(self) -> float | None:
        """Wrong time over annotated time, on groups that the tested model was not fitted on."""
        return self.trained_on.get("held_out_error_rate")

    def __str__(self) -> str:
        lines = [self.model.describe()] if isinstance(self.model, KnnBn) else []
        if "classes" in self.trained_on:
            lines += _class_lines(self.trained_on)
        elif self.held_out_error_rate is None:
            why = self.trained_on.get("held_out_too_little", "no recording or group was set aside")
            lines.append(f"No held-out figure: {why}.")
        else:
            lines.append(
                f"Held-out error: {self.held_out_error_rate:.2%} of the annotated time in "
                f"{counted(self.trained_on['held_out_recordings'])}"
            )
        if (before := self.trained_on.get("held_out_error_rate_before")) is not None:
            lines.append(f"Before adapting: {before:.2%}")
        left_out = f", less {len(self.failed):,} that failed" if self.failed else ""
        recordings = counted(self.trained_on["recordings"] + len(self.failed))
        return "\n".join([*lines, f"Wrote {self.out}, from {recordings}{left_out}"])


def _class_lines(facts: dict[str, Any]) -> list[str]:
    lines = ["  seconds  groups  precision  recall  class, tested on held-out groups"]
    for name, own in facts["classes"].items():
        tested = (
            f"{own['precision']:11.0%}{own['recall']:8.0%}" if "recall" in own else "too few groups"
        )
        lines.append(f"{own['seconds']:9,.0f}{own['groups']:8,}{tested:>19}  {name}")
    if contrast_s := facts.get("contrast_s"):
        lines.append(
            f"Little speech or music is marked as having no class, so {contrast_s:,} s that are "
            "not annotated were drawn as contrast. They may hold unmarked examples."
        )
    elif contrast_s == 0:
        lines.append(
            "All the time that was read has a class, so this tagger gives all sound one of them. "
            "Annotate other time with one of the five labels, or give --stored an OUT with more."
        )
    return lines
