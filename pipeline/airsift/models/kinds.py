"""The registry of model kinds. It names classes without importing them, so `--help` stays fast."""

from pkgutil import resolve_name
from typing import Any, NamedTuple


class Kind(NamedTuple):
    model: str
    """The `Model` class, as `module:name`. Its `kind` is its key in `KINDS`."""
    options: tuple[str, ...] = ()
    """The arguments of `airsift.train` that go with this kind. With none, it is not offered."""
    recipe: str | None = None
    """For a kind that is fitted by map-reduce: the class that checks its options and fits it."""

    def model_class(self) -> Any:
        return resolve_name(self.model)

    def recipe_class(self) -> Any:
        return self.recipe and resolve_name(self.recipe)


_STORED = ("stored", "skip_absent")
MAP_REDUCE_OPTIONS = ("held_out", *_STORED)

KINDS = {
    "net": Kind("airsift.models.net.model:Net", ("from_", "steps", "seed", "checkpoint", *_STORED)),
    "large": Kind("airsift.models.net.large:Large"),
    "adapted": Kind("airsift.models.net.adapted:Adapted"),  # from `--from NET --stored OUT`
    "tagger": Kind("airsift.models.tagger.model:Tagger", ("from_", *_STORED)),
    "knn-bn": Kind(
        "airsift.models.knn_bn:KnnBn",
        ("network", "best", *MAP_REDUCE_OPTIONS),
        "airsift.models.recipes:KnnBnRecipe",
    ),
    "c45": Kind(
        "airsift.models.c45:C45Frames",
        ("on", "min_cases", "confidence", *MAP_REDUCE_OPTIONS),
        "airsift.models.recipes:C45Recipe",
    ),
    "c45-rows": Kind("airsift.models.c45:C45Rows"),  # from `--kind c45 --on rows`
}

TRAINED_KINDS = tuple(name for name, kind in KINDS.items() if kind.options)
