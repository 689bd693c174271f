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


class ChosenModel(NamedTuple):
    name: str
    data: bytes
    stored: StoredModel


def choose_model(model: PathOrUrl | Location) -> ChosenModel:
    data, location = read_model_bytes(model), Location.of(model)
    return ChosenModel(location.name, data, model_from_bytes(data, name=str(location)))


def model_of(output: Output) -> ChosenModel:
    """The one that OUT was started with, whatever `default` has since become."""
    settings = output.snapshot.settings
    if not (settings and output.snapshot.parts):
        return choose_model("default")
    with contextlib.suppress(UsageError):
        kept = choose_model(output.location / layout.MODEL)
        if kept.stored.digest == settings["model_digest"]:
            return kept._replace(name=settings["model"])
    raise AirsiftError(
        f"{output.location / layout.MODEL}: the model that made these tables is lost or damaged. "
        f"Name it again with --model: it was {settings['model']} ({settings['model_digest']})."
    )


def writing(
    output: Output, model: ChosenModel, settings: Settings, rules: AirTimeRules, **origin: Any
) -> contextlib.AbstractContextManager[None]:
    recorded = {"model": model.name, "model_digest": model.stored.digest, **asdict(settings)}
    recorded[layout.AIR_TIME_RULES] = rules.by_input
    return output.writing(recorded | origin, asdict(Settings()), model.data)
