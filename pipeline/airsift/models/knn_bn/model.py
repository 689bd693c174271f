"""A fitted `knn-bn` is two look-ups: statistics to each kNN's vote, and the votes to a class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from airsift.features.names import STATISTICS_OF
from airsift.labels import Label
from airsift.models.base import DecisionOptions, PieceModel, Prediction
from airsift.models.probabilities import labels_named, prediction_of

Statistics = Sequence[NDArray[Any]] | NDArray[Any]

NETWORKS = ("bnc", "naive", "full")

_DTYPES = (("edges", "f4"), ("tables", "i1"), ("chances", "f4"), ("seen", "?"))


class Ranked(NamedTuple):
    """One feature's kNN."""

    feature: str
    criterion: float
    """The paper's C."""
    k: int
    error_rate: float
    """On the rows of each fold, with neighbours from the other folds."""


def squares_of(edges: NDArray[np.float32], statistics: Statistics) -> NDArray[np.intp]:
    """(features, rows): where each row falls on each kNN's grid, counted along its rows.

    `edges` is (2 features, steps - 1), and `statistics` has a column of values for each.
    """
    steps = np.array([own.searchsorted(v) for own, v in zip(edges, statistics, strict=True)])
    return steps[0::2] * (edges.shape[1] + 1) + steps[1::2]


def votes_of(
    tables: NDArray[np.int8], edges: NDArray[np.float32], statistics: Statistics
) -> NDArray[np.int8]:
    """(features, rows): the paper's h, from `tables` of shape (features, squares)."""
    squares = squares_of(edges, statistics)
    return tables.take(squares + tables.shape[1] * np.arange(len(tables))[:, None])


def patterns_of(votes: NDArray[np.integer], class_count: int) -> NDArray[np.intp]:
    """Each column of votes as one number, with the first vote as its highest digit."""
    return np.ravel_multi_index(tuple(votes), (class_count,) * len(votes))


@dataclass(frozen=True)
class KnnBn(PieceModel):
    kind = "knn-bn"

    labels: tuple[Label, ...]
    network: str
    ranking: tuple[Ranked, ...]
    """All nine, best first. The first `len(tables)` are in use."""
    edges: NDArray[np.float32]
    tables: NDArray[np.int8]
    """(features, squares): the class that each kNN gives in each square of its grid."""
    probabilities: NDArray[np.float32]
    """(patterns, classes)."""
    seen: NDArray[np.bool_]
    """(patterns,): whether the network has an answer of its own."""

    def classify(self, pieces: Mapping[str, NDArray[Any]], options: DecisionOptions) -> Prediction:
        in_use = self.ranking[: len(self.tables)]
        statistics = [pieces[name] for one in in_use for name in STATISTICS_OF[one.feature]]
        votes = votes_of(self.tables, self.edges, statistics)
        patterns = patterns_of(votes, len(self.labels))
        prediction = prediction_of(self.probabilities.take(patterns, axis=0), self.labels, options)
        if options.unclassified:
            prediction.labels[~self.seen[patterns]] = Label.UNCLASSIFIED
        return prediction

    def describe(self) -> str:
        lines = [
            f"The {self.network} network over the best {len(self.tables)} kNNs, by criterion C:",
            f"{'rank':>4}  {'feature':<10}{'C':>8}{'k':>5}{'error':>8}",
        ]
        for index, (feature, criterion, k, error) in enumerate(self.ranking):
            note = "  (not used)" * (index >= len(self.tables))
            lines.append(f"{index + 1:>4}  {feature:<10}{criterion:8.1f}{k:5}{error:8.1%}{note}")
        return "\n".join(lines)

    def to_data(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings = {
            "labels": [label.text for label in self.labels],
            "network": self.network,
            "ranking": [one._asdict() for one in self.ranking],
        }
        arrays = {name: getattr(self, name) for name in ("edges", "tables", "seen")}
        return settings, arrays | {"chances": self.probabilities}

    @classmethod
    def from_data(cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        labels = labels_named(settings["labels"])
        ranking = tuple(Ranked(**one) for one in settings["ranking"])
        edges, tables, probabilities, seen = (
            arrays[name].astype(to, casting="equiv") for name, to in _DTYPES
        )
        (features, squares), (axes, steps) = tables.shape, edges.shape
        if not (
            sorted(one.feature for one in ranking) == sorted(STATISTICS_OF)
            and 0 < features <= len(ranking)
            and (axes, (steps + 1) ** 2) == (2 * features, squares)
            and 0 <= tables.min() <= tables.max() < len(labels)
            and probabilities.shape == (*seen.shape, len(labels))
            and seen.shape == (len(labels) ** features,)
            and ((probabilities >= 0) & (probabilities <= 1)).all()
            and np.allclose(probabilities.sum(axis=1), 1, atol=1e-3)
        ):
            raise ValueError("its tables do not fit together")
        return cls(labels, settings["network"], ranking, edges, tables, probabilities, seen)
