"""A tree in words."""

import math
from collections.abc import Iterator

import numpy as np

from airsift.models.c45.model import C45
from airsift.models.c45.tree import LEAF

Bounds = dict[int, tuple[float, float]]


def rules(model: C45) -> list[str]:
    """One rule per leaf, those that cover most cases first. Exactly one holds for any row."""
    counts = model.tree.counts
    lines = []
    for leaf, bounds in sorted(_leaves(model), key=lambda found: -counts[found[0]].sum()):
        tests = [_test(model.features[index], *bounds[index]) for index in sorted(bounds)]
        cases, label = counts[leaf].sum(), model.labels[counts[leaf].argmax()].text
        lines.append(
            f"if {' and '.join(tests) or 'true'}: {label}"
            f"  ({cases:,} cases, {counts[leaf].max() / max(cases, 1):.1%} right)"
        )
    return lines


def _leaves(model: C45) -> Iterator[tuple[int, Bounds]]:
    """Each leaf, with all the tests on its path folded into one range per feature."""
    tree = model.tree
    waiting: list[tuple[int, Bounds]] = [(0, {})]
    while waiting:
        node, bounds = waiting.pop()
        if (feature := int(tree.feature[node])) == LEAF:
            yield node, bounds
            continue
        low, high = bounds.get(feature, (-math.inf, math.inf))
        left, threshold = int(tree.left[node]), float(tree.threshold[node])
        waiting.append((left + 1, bounds | {feature: (max(low, threshold), high)}))
        waiting.append((left, bounds | {feature: (low, min(high, threshold))}))


def _test(name: str, low: float, high: float) -> str:
    # float32's own shortest spelling, so that a rule reads back to the same threshold.
    above, up_to = str(np.float32(low)), str(np.float32(high))
    if high == math.inf:
        return f"{name} > {above}"
    return f"{name} <= {up_to}" if low == -math.inf else f"{above} < {name} <= {up_to}"
