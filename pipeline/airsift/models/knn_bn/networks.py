"""The paper's four Bayesian networks, fitted by maximum likelihood from counts of patterns."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteMLE

from airsift.models.knn_bn.propagation import Factor, propagate

CLASS = "Y"


def fit_combiner(network: str, counts: NDArray[np.int64]) -> DiscreteBayesianNetwork:
    """The paper's Figure 1. `counts` is by (h_1, ..., h_n, Y)."""
    votes = _names("h", counts.ndim - 1)
    naive = [(CLASS, vote) for vote in votes]
    edges = {
        "naive": naive,
        "full": naive + list(combinations(votes, 2)),
        "bnc": [(vote, CLASS) for vote in votes],
    }
    return _fit(edges[network], [*votes, CLASS], counts)


def posteriors(network: str, counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """(patterns, classes): P(Y | h_1, ..., h_n), even where the network has no answer."""
    model, votes = fit_combiner(network, counts), _names("h", counts.ndim - 1)
    if network == "bnc":  # read straight from Y's table
        table = model.get_cpds(CLASS)
        axes = [table.variables.index(name) for name in (*votes, CLASS)]
        return table.values.transpose(axes).reshape(-1, counts.shape[-1])
    evidence = dict(zip(votes, all_patterns(counts.shape[:-1]), strict=True))
    return propagate(factors_of(model), evidence)[CLASS]


def error_counts(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Cases by (e_1, ..., e_n), where e_i is 1 if kNN i was wrong."""
    *votes, classes = seen = np.nonzero(counts)
    errors = np.zeros((2,) * len(votes), np.int64)
    np.add.at(errors, tuple((vote != classes).astype(int) for vote in votes), counts[seen])
    return errors


def criterion_c(errors: NDArray[np.int64]) -> NDArray[np.float64]:
    """Equation 2, on BNerror: how surely each kNN is right, weighted by how many others fail."""
    names = _names("e", errors.ndim)
    factors = factors_of(_fit(list(combinations(names, 2)), names, errors))
    others = all_patterns(errors.shape[1:])
    scores = []
    for name in names:
        evidence = dict(zip((other for other in names if other != name), others, strict=True))
        scores.append(propagate(factors, evidence)[name][:, 0] @ others.sum(axis=0))
    return np.array(scores)


def factors_of(model: DiscreteBayesianNetwork) -> list[Factor]:
    return [Factor(table.variables, table.values) for table in model.get_cpds()]


def all_patterns(shape: Sequence[int]) -> NDArray[np.int8]:
    """(variables, patterns), in the order of `patterns_of`."""
    return np.indices(shape, np.int8).reshape(len(shape), -1)


def _names(letter: str, count: int) -> list[str]:
    return [f"{letter}{number}" for number in range(1, count + 1)]


def _fit(
    edges: list[tuple[str, str]], names: list[str], counts: NDArray[np.int64]
) -> DiscreteBayesianNetwork:
    model = DiscreteBayesianNetwork(edges)
    states = {name: list(range(size)) for name, size in zip(names, counts.shape, strict=True)}
    cases = pd.DataFrame(np.argwhere(counts), columns=names)
    estimator = DiscreteMLE(state_names=states).fit(model, cases, sample_weight=counts[counts > 0])
    model.add_cpds(*estimator.parameters_)
    return model
