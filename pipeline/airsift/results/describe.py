"""A model file in words."""

import json

from airsift.models.c45.model import C45
from airsift.models.c45.rules import rules
from airsift.models.knn_bn import KnnBn
from airsift.models.store import load_model
from airsift.storage.locations import Location


def describe(model: Location) -> str:
    """What a model is and was trained on, then its ranking of features or its rules."""
    stored = load_model(model)
    fitted = stored.model
    facts = {"kind": fitted.kind, "digest": stored.digest, **stored.trained_on}
    lines = [
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in facts.items()
    ]
    if isinstance(fitted, KnnBn):
        lines += ["", fitted.describe()]
    elif isinstance(fitted, C45):
        lines += ["", *rules(fitted)]
    return "\n".join(lines)
