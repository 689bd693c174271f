"""Annotations as people keep them. `docs/annotations.md` describes each form."""

from airsift.tables.annotations.annotated import Annotated
from airsift.tables.annotations.groups import dominant_groups, folds_of_groups, held_out_groups
from airsift.tables.annotations.read import locations_of, read_annotations
from airsift.tables.annotations.spelling import LabelMap, label_pairs

__all__ = [
    "Annotated",
    "LabelMap",
    "dominant_groups",
    "folds_of_groups",
    "held_out_groups",
    "label_pairs",
    "locations_of",
    "read_annotations",
]
