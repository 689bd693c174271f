"""A model file in words."""

import json

from airsift.models.store import load_model
from airsift.storage.locations import PathOrUrl


def describe(model: PathOrUrl) -> str:
    """What a model is and was trained on, then its ranking of features or its rules."""
    stored = load_model(model)
    fitted = stored.model
    facts = {"kind": fitted.kind, "digest": stored.digest, **stored.trained_on}
    lines = [
        f"{name}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in facts.items()
    ]
    if hasattr(fitted, "describe"):
        lines += ["", fitted.describe()]
    # The name of an annotation file may not have been valid text.
    return "\n".join(lines).encode(errors="backslashreplace").decode()
