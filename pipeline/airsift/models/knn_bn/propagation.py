"""Belief propagation, for many sets of evidence at once.

On a tree these messages are Pearl's (his pi and lambda), and the beliefs are exact. Passing them
round a graph with loops until they converge is loopy belief propagation.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Beliefs = NDArray[np.float64]
"""(cases, states)."""

MOST_ITERATIONS = 200
TOLERANCE = 1e-12


class Factor(NamedTuple):
    """A conditional probability table, with one axis for each of its variables."""

    variables: Sequence[str]
    values: NDArray[np.float64]


def propagate(
    factors: Iterable[Factor], evidence: Mapping[str, NDArray[np.integer]]
) -> dict[str, Beliefs]:
    """The belief in each variable that is not observed. `evidence` has a state per case.

    Evidence that the tables hold to be impossible gives even beliefs.
    """
    reduced = [one for one in (_observe(factor, evidence) for factor in factors) if one.variables]
    received: dict[str, dict[int, Beliefs]] = {}
    for index, factor in enumerate(reduced):
        for variable, states in zip(factor.variables, factor.values.shape[1:], strict=True):
            received.setdefault(variable, {})[index] = np.full((1, states), 1 / states)
    for _ in range(MOST_ITERATIONS):
        change = 0.0
        for index, factor in enumerate(reduced):
            incoming = [_product(received[variable], but=index) for variable in factor.variables]
            for axis, variable in enumerate(factor.variables):
                message = _message(factor.values, incoming, to=axis)
                change = max(change, np.abs(message - received[variable][index]).max())
                received[variable][index] = message
        if change < TOLERANCE:
            break
    beliefs = {variable: _product(messages) for variable, messages in received.items()}
    return {
        v: np.where(b.any(axis=1, keepdims=True), b, 1 / b.shape[1]) for v, b in beliefs.items()
    }


def _observe(factor: Factor, evidence: Mapping[str, NDArray[np.integer]]) -> Factor:
    """The factor over its free variables alone, behind a first axis for the cases."""
    seen = [axis for axis, variable in enumerate(factor.variables) if variable in evidence]
    values = np.moveaxis(factor.values, seen, range(len(seen)))
    states = tuple(evidence[factor.variables[axis]] for axis in seen)
    free = [variable for variable in factor.variables if variable not in evidence]
    return Factor(free, values[states] if seen else values[None])


def _message(values: NDArray[np.float64], incoming: Sequence[Beliefs], *, to: int) -> Beliefs:
    """From a factor to one variable: the others, weighted by their messages, summed out."""
    operands: list = [values, [..., *range(len(incoming))]]
    for axis, beliefs in enumerate(incoming):
        if axis != to:
            operands += [beliefs, [..., axis]]
    return _normalised(np.einsum(*operands, [..., to]))


def _product(messages: Mapping[int, Beliefs], *, but: int | None = None) -> Beliefs:
    product = np.ones((1, next(iter(messages.values())).shape[1]))
    for sender, message in messages.items():
        if sender != but:
            product = product * message
    return _normalised(product)


def _normalised(weights: Beliefs) -> Beliefs:
    totals = weights @ np.ones((weights.shape[1], 1))
    return weights / np.where(totals > 0, totals, 1)
