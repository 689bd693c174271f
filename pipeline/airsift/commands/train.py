"""`airsift.train`."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from airsift.commands.training import Training
from airsift.engine.cluster import Cluster
from airsift.errors import UsageError
from airsift.inputs.annotations import Annotated, LabelMap, looked_up, read_annotations
from airsift.inputs.sources import source_at
from airsift.models.base import Model
from airsift.models.kinds import KINDS, MAP_REDUCE_OPTIONS, TRAINED_KINDS
from airsift.models.store import load_model, save_model
from airsift.storage.locations import Location, PathOrUrl, locations_of
from airsift.tables.matching import match_recordings
from airsift.tables.reading import open_tables

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger("airsift")


def train(
    annotations: PathOrUrl | Iterable[PathOrUrl],
    out: PathOrUrl,
    *,
    kind: str = "net",
    label_map: LabelMap = None,
    held_out: float | None = None,
    stored: PathOrUrl | None = None,
    audio_of: PathOrUrl | None = None,
    skip_absent: bool | None = None,
    network: str | None = None,
    best: int | None = None,
    on: str | None = None,
    min_cases: int | None = None,
    confidence: float | None = None,
    from_: PathOrUrl | None = None,
    steps: int | None = None,
    seed: int | None = None,
    checkpoint: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    client: "Client | None" = None,
    dashboard: int | None = None,
    progress: bool = True,
) -> Training:
    """Fits a model to annotated recordings, and writes the model file `out`.

    The options are those of `airsift train`; None takes the kind's own default.
    """
    options = _options_given(kind, locals())
    locations, target = locations_of(annotations), Location.of(out)
    _check_writable(target)
    cluster = Cluster(workers, scheduler, client, dashboard)
    if kind == "net" and stored and (unused := {"steps", "seed", "checkpoint"} & set(options)):
        raise UsageError(f"--{min(unused)} is for training on audio, not with --stored.")
    annotated = read_annotations(
        locations, label_map=label_map, must_exist=False, any_class=kind == "tagger"
    )
    if not stored:
        annotated = looked_up(_as_in(audio_of, annotated, skip_absent) if audio_of else annotated)
    model: Model
    failed: dict[str, str] = {}
    if kind == "tagger" or (kind == "net" and stored):
        from airsift.commands.train_on_embeddings import train_on_embeddings

        model, facts, failed = train_on_embeddings(kind, annotated, cluster, progress, **options)
    elif kind == "net":
        from airsift.training.train_net import train_net

        if scheduler or client:
            log.warning("A net trains on this machine alone: --scheduler does nothing.")
        options.pop("skip_absent", None)
        start = load_model(options.pop("from_")).model if from_ is not None else None
        model, facts = train_net(annotated, start=start, failed=failed, workers=workers, **options)
    else:
        from airsift.training.train_papers import train_papers

        if kind == "c45" and stored:
            options.setdefault("on", "rows")
        how = {option: options.pop(option) for option in MAP_REDUCE_OPTIONS if option in options}
        recipe = KINDS[kind].recipe_class()(**options)
        model, facts, failed = train_papers(annotated, recipe, cluster, progress=progress, **how)
    facts |= {"from": Location.of(from_).name} if from_ else {}
    facts["annotations"] = [location.name for location in locations]  # a model may be passed on
    save_model(model, out, trained_on=facts)
    return Training(str(target), model, facts, failed)


def _as_in(out: PathOrUrl, annotated: list[Annotated], skip_absent: bool | None) -> list[Annotated]:
    """Labels that `export` wrote have no audio beside them, but their OUT knows where it is."""
    matches = match_recordings(open_tables(out), annotated, skip_absent=bool(skip_absent))
    return [
        replace(
            one, source=source_at(name), group=name if one.group == one.recording else one.group
        )
        for name, one in matches.items()
    ]


def _options_given(kind: str, arguments: dict[str, Any]) -> dict[str, Any]:
    if kind not in TRAINED_KINDS:
        raise UsageError(f"--kind is one of {', '.join(TRAINED_KINDS)}, not {kind!r}.")
    known = [option for one in KINDS.values() for option in one.options]
    given = {option: arguments[option] for option in known if arguments[option] is not None}
    if foreign := [option for option in given if option not in KINDS[kind].options]:
        flag = foreign[0].strip("_").replace("_", "-")
        kinds = " or ".join(name for name, one in KINDS.items() if foreign[0] in one.options)
        raise UsageError(f"--{flag} goes with --kind {kinds}, not {kind}.")
    return given


def _check_writable(out: Location) -> None:
    """Before the work, not after it. Only a model is ever replaced."""
    with out.reported("cannot be written"):
        details = out.failing_fast().info() or {}
        if details.get("type") == "directory":
            raise UsageError(f"{out} is a folder. Name a file for the model.")
        if details.get("size"):
            try:
                load_model(out)
            except UsageError:
                raise UsageError(f"{out} exists and is not a model. Choose another name.") from None
        probe = Location(f"{out.text}.{os.urandom(4).hex()}.tmp")
        probe.write(b"")
        probe.remove()
