"""`airsift.train`."""

import logging
import os
import posixpath
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from airsift.errors import UsageError
from airsift.inputs.annotations import LabelMap, locations_of, read_annotations
from airsift.models.base import Model
from airsift.models.kinds import KINDS, MAP_REDUCE_OPTIONS, TRAINED_KINDS
from airsift.models.knn_bn import KnnBn
from airsift.models.store import load_model, save_model
from airsift.storage.locations import Location, locate, remove_file, write_bytes
from airsift.storage.redaction import without_secrets
from airsift.storage.retry import reported

if TYPE_CHECKING:
    from distributed import Client

_CLUSTER = ("workers", "scheduler", "client")
_ON_DASK = (*MAP_REDUCE_OPTIONS, *_CLUSTER)

log = logging.getLogger("airsift")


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
        if self.held_out_error_rate is None:
            lines.append("No held-out figure: no recording or group was set aside.")
        else:
            lines.append(
                f"Held-out error: {self.held_out_error_rate:.2%} of the annotated time in "
                f"{self.trained_on['held_out_recordings']:,} recordings"
            )
        if (before := self.trained_on.get("held_out_error_rate_before")) is not None:
            lines.append(f"Before adapting: {before:.2%}")
        left_out = f", less {len(self.failed):,} that failed" if self.failed else ""
        recordings = self.trained_on["recordings"] + len(self.failed)
        return "\n".join([*lines, f"Wrote {self.out}, from {recordings:,} recordings{left_out}"])


def train(
    annotations: Location | Iterable[Location],
    out: Location,
    *,
    kind: str = "net",
    label_map: LabelMap = None,
    held_out: float | None = None,
    stored: Location | None = None,
    skip_absent: bool | None = None,
    network: str | None = None,
    best: int | None = None,
    on: str | None = None,
    min_cases: int | None = None,
    confidence: float | None = None,
    from_: Location | None = None,
    steps: int | None = None,
    seed: int | None = None,
    checkpoint: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: "Client | None" = None,
) -> Training:
    """Fits a model to annotated recordings, and writes the model file `out`.

    The options are those of `airsift train`; None takes the kind's own default.
    """
    options = _options_given(kind, locals())
    locations, name = locations_of(annotations), without_secrets(os.fspath(out))
    _check_writable(out, name)
    on_dask = {option: options.pop(option) for option in _ON_DASK if option in options}
    model: Model
    failed: dict[str, str] = {}
    if kind == "net":
        from airsift.training.train_net import train_net

        if on_dask:
            log.warning("A net trains on this machine alone: --workers and --scheduler do nothing.")
        start = load_model(options.pop("from_")).model if from_ is not None else None
        annotated = read_annotations(locations, label_map=label_map)
        model, facts = train_net(annotated, start=start, failed=failed, **options)
        facts |= {"from": _base_name(from_)} if from_ else {}
    else:
        from airsift.training.train_papers import train_papers

        if kind == "c45" and stored:
            options.setdefault("on", "rows")
        recipe = KINDS[kind].recipe_class()(**options)
        annotated = read_annotations(locations, label_map=label_map, must_exist=not stored)
        model, facts, failed = train_papers(annotated, recipe, **on_dask)
    facts["annotations"] = [_base_name(location) for location in locations]
    save_model(model, out, trained_on=facts)
    return Training(name, model, facts, failed)


def _options_given(kind: str, arguments: dict[str, Any]) -> dict[str, Any]:
    if kind not in TRAINED_KINDS:
        raise UsageError(f"--kind is one of {', '.join(TRAINED_KINDS)}, not {kind!r}.")
    known = [option for one in KINDS.values() for option in (*one.options, *_CLUSTER)]
    given = {option: arguments[option] for option in known if arguments[option] is not None}
    if foreign := [option for option in given if option not in KINDS[kind].options + _CLUSTER]:
        flag = foreign[0].strip("_").replace("_", "-")
        kinds = " or ".join(name for name, one in KINDS.items() if foreign[0] in one.options)
        raise UsageError(f"--{flag} goes with --kind {kinds}, not {kind}.")
    return given


def _check_writable(out: Location, name: str) -> None:
    """Before the work, not after it. Only a model is ever replaced."""
    fs, path = locate(out)
    probe = f"{path}.{os.urandom(4).hex()}.tmp"
    with reported(out, "cannot be written"):
        if fs.isdir(path):
            raise UsageError(f"{name} is a folder. Name a file for the model.")
        if fs.exists(path) and fs.size(path):
            try:
                load_model(out)
            except UsageError:
                raise UsageError(
                    f"{name} exists and is not a model. Choose another name."
                ) from None
        write_bytes(fs, probe, b"")
        remove_file(fs, probe)


def _base_name(location: Location) -> str:
    """A model may be passed on, so it keeps no paths."""
    return posixpath.basename(without_secrets(os.fspath(location)).rstrip("/"))
