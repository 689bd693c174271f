"""What `label` and `relabel` do before their work: settle the model, and take OUT."""

import contextlib
from dataclasses import asdict
from typing import Any, NamedTuple

from airsift.analysis.settings import Settings
from airsift.errors import AirsiftError, UsageError
from airsift.inputs.air_time_rules import AirTimeRules
from airsift.models.file import StoredModel, model_from_bytes
from airsift.models.store import read_model_bytes
from airsift.storage.locations import Location, PathOrUrl
from airsift.tables import layout
from airsift.tables.output import Output
from airsift.tables.snapshot import Snapshot


class ChosenModel(NamedTuple):
    name: str
    data: bytes
    stored: StoredModel


def choose_model(model: PathOrUrl | Location) -> ChosenModel:
    data, location = read_model_bytes(model), Location.of(model)
    return ChosenModel(location.name, data, model_from_bytes(data, name=str(location)))


def model_of(tables: Snapshot) -> ChosenModel:
    """The one that OUT was started with, whatever `default` has since become."""
    settings = tables.settings
    if not (settings and tables.parts):
        return choose_model("default")
    with contextlib.suppress(UsageError):
        kept = choose_model(tables.out / layout.MODEL)
        if kept.stored.digest == settings["model_digest"]:
            return kept._replace(name=settings["model"])
    raise AirsiftError(
        f"{tables.out / layout.MODEL}: the model that made these tables is lost or damaged. "
        f"Name it again with --model: it was {settings['model']} ({settings['model_digest']})."
    )


def check_scored_by(tables: Snapshot, wanted: ChosenModel) -> None:
    """That `tables` keep the scores and embeddings that `wanted` would give."""
    if not (digest := wanted.stored.model.scores_digest):
        raise UsageError(
            f"{wanted.name}: this model needs audio frames, which the tables do not store. "
            "Run `airsift label` with it."
        )
    if not (tables.settings and any("scores" in part.files for part in tables.parts)):
        raise UsageError(
            f"{tables.out}: holds no scores of a net. It is empty, was made by a release before "
            f"0.3, or lacks {layout.CONTROL}. Run `airsift label` into a new OUT."
        )
    if (own := model_of(tables)).stored.model.scores_digest != digest:
        raise UsageError(
            f"{tables.out}: was labelled with {own.name}, and {wanted.name} holds another net, "
            "to which the stored scores and embeddings mean nothing. Run `airsift label` with it, "
            "or fit it with --stored on this OUT."
        )


def writing(
    output: Output, model: ChosenModel, settings: Settings, rules: AirTimeRules, **origin: Any
) -> contextlib.AbstractContextManager[None]:
    recorded = {"model": model.name, "model_digest": model.stored.digest, **asdict(settings)}
    recorded[layout.AIR_TIME_RULES] = rules.by_input
    return output.writing(recorded | origin, asdict(Settings()), model.data)
