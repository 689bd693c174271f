"""Showing how far a job is: a bar on a terminal, and a log line now and then elsewhere."""

import logging
import sys
import time
from datetime import timedelta
from typing import Any, NamedTuple

LOG_EVERY_S = 10.0

log = logging.getLogger("airsift")


class Progress(NamedTuple):
    recordings: int = 0
    recordings_to_do: int = 0
    failed: int = 0
    hours: float = 0.0
    share: float | None = None
    """Of the bytes to do. None until all inputs are listed."""
    workers: int = 1


class ProgressView:
    """A context manager."""

    def __init__(self, *, visible: bool) -> None:
        self._visible, self._progress = visible, Progress()
        self._started_at = self._logged_at = time.monotonic()
        self._bar = None
        if visible and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import BarColumn, TextColumn
            from rich.progress import Progress as Bar

            columns = BarColumn(bar_width=20), TextColumn("{task.description}", markup=False)
            self._bar = Bar(
                *columns, console=Console(stderr=True), transient=True, refresh_per_second=4
            )
            self._task = self._bar.add_task("", total=None)

    def __enter__(self) -> ProgressView:
        if self._bar:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def show(self, progress: Progress) -> None:
        self._progress = progress._replace(hours=max(progress.hours, self._progress.hours))
        if self._bar:
            total = None if progress.share is None else 1
            self._bar.update(
                self._task, description=self._line(), total=total, completed=progress.share
            )
        elif self._visible and time.monotonic() > self._logged_at + LOG_EVERY_S:
            self._logged_at = time.monotonic()
            log.info("%s", self._line())

    def figures(self) -> dict[str, Any]:
        progress, elapsed_s = self._progress, time.monotonic() - self._started_at
        share = progress.share
        return progress._asdict() | {
            "elapsed_s": elapsed_s,
            "speed": progress.hours * 3600 / max(elapsed_s, 1e-3),
            "left_s": elapsed_s * (1 - share) / share if share else None,
        }

    def _line(self) -> str:
        return describe_progress(self.figures())


def describe_progress(figures: dict[str, Any]) -> str:
    more = "+" if figures["share"] is None else ""
    notes = [
        f"{figures['recordings']:,} of {figures['recordings_to_do']:,}{more} recordings",
        f"{figures['hours']:,.1f} h done",
        f"{figures['speed']:,.0f}x real time",
    ]
    if figures["failed"]:
        notes.append(f"{figures['failed']:,} failed")
    if not figures["workers"]:
        notes.append("waiting for workers")
    elif figures["left_s"] is not None:
        notes.append(f"{timedelta(seconds=round(figures['left_s']))} left")
    return ", ".join(notes)
