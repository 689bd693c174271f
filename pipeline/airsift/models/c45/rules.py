"""A tree in words."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from airsift.labels import Label
from airsift.models.c45.tree import LEAF, Tree

Bounds = dict[int, tuple[float, float]]


def rules(tree: Tree, features: Sequence[str], labels: Sequence[Label]) -> list[str]:
    """One rule per leaf, those that cover most cases first. Exactly one holds for any row."""
    counts = tree.counts
    lines = []
    for leaf, bounds in sorted(_leaves(tree), key=lambda found: -counts[found[0]].sum()):
        tests = [_test(features[index], *bounds[index]) for index in sorted(bounds)]
        cases, label = counts[leaf].sum(), labels[counts[leaf].argmax()].text
        lines.append(
            f"if {' and '.join(tests) or 'true'}: {label}"
            f"  ({cases:,} cases, {counts[leaf].max() / max(cases, 1):.1%} right)"
        )
    return lines


def _leaves(tree: Tree) -> Iterator[tuple[int, Bounds]]:
    """Each leaf, with all the tests on its path folded into one range per feature."""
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
