"""Label broadcast audio as speech, music, both, noise or silence."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from airsift.errors import AirsiftError, RecordingError, UsageError

if TYPE_CHECKING:
    from airsift.cli.jobs import run_job as run
    from airsift.commands.forget import forget
    from airsift.commands.label import label
    from airsift.commands.relabel import relabel
    from airsift.commands.segment import segment
    from airsift.commands.train import train
    from airsift.results.describe import describe
    from airsift.results.evaluate import evaluate
    from airsift.results.export.export import export
    from airsift.results.plot import plot
    from airsift.results.query.query import query
    from airsift.results.report.report import report
    from airsift.results.status import status

__all__ = [
    "AirsiftError",
    "RecordingError",
    "UsageError",
    "describe",
    "evaluate",
    "export",
    "forget",
    "label",
    "plot",
    "query",
    "relabel",
    "report",
    "run",
    "segment",
    "status",
    "train",
]

_PACKAGE_OF = {
    **dict.fromkeys(("forget", "label", "relabel", "segment", "train"), "commands"),
    **dict.fromkeys(("describe", "evaluate", "plot", "status"), "results"),
    **{name: f"results.{name}" for name in ("export", "query", "report")},
}


def __getattr__(name: str) -> Any:
    # Each function is imported on first use, so that no command pays for another's libraries.
    if name == "run":
        return import_module("airsift.cli.jobs").run_job
    if name not in _PACKAGE_OF:
        raise AttributeError(f"module 'airsift' has no attribute {name!r}")
    return getattr(import_module(f"airsift.{_PACKAGE_OF[name]}.{name}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
