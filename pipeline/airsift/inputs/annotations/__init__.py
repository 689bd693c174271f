"""Annotations as people keep them. `docs/annotations.md` describes each form."""

from airsift.inputs.annotations.annotated import Annotated
from airsift.inputs.annotations.groups import dominant_groups, folds_of_groups, held_out_groups
from airsift.inputs.annotations.read import looked_up, read_annotations
from airsift.inputs.annotations.spelling import LabelMap, label_pairs

__all__ = [
    "Annotated",
    "LabelMap",
    "dominant_groups",
    "folds_of_groups",
    "held_out_groups",
    "label_pairs",
    "looked_up",
    "read_annotations",
]
