import numpy as np
import pytest
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork

from airsift.models.knn_bn.networks import factors_of, fit_combiner
from airsift.models.knn_bn.propagation import Factor, propagate


def largest_gap(model, observed, rng):
    """Between propagated and exact beliefs, over a few sets of evidence."""
    evidence = {name: rng.integers(model.get_cardinality(name), size=4) for name in observed}
    exact = VariableElimination(model)
    gaps = []
    for name, beliefs in propagate(factors_of(model), evidence).items():
        for case, belief in enumerate(np.broadcast_to(beliefs, (4, beliefs.shape[1]))):
            given = {other: int(states[case]) for other, states in evidence.items()}
            truth = exact.query([name], given, show_progress=False).values
            gaps.append(np.abs(belief - truth).max())
    return max(gaps)


@pytest.mark.parametrize("seed", range(6))
def test_exact_on_trees(seed):
    rng = np.random.default_rng(seed)
    # Edges point either way, so some nodes have several parents.
    edges = [(f"v{rng.integers(n)}", f"v{n}")[:: rng.choice([1, -1])] for n in range(1, 8)]
    model = DiscreteBayesianNetwork(edges)
    model.get_random_cpds(n_states=2 + seed % 2, inplace=True, seed=seed)
    observed = rng.permutation(sorted(model.nodes))[: seed % 4].tolist()
    assert largest_gap(model, observed, rng) < 1e-9


def test_full_network_is_exact_when_every_vote_is_known_and_close_otherwise():
    rng = np.random.default_rng(0)
    model = fit_combiner("full", rng.integers(1, 50, size=(2,) * 6))
    assert largest_gap(model, ["h1", "h2", "h3", "h4", "h5"], rng) < 1e-9
    assert 1e-6 < largest_gap(model, ["h4", "h5"], rng) < 0.1


def test_impossible_evidence_gives_even_beliefs():
    factors = [Factor(["y"], np.array([0.9, 0.1])), Factor(["h", "y"], np.array([[1, 1], [0, 0]]))]
    beliefs = propagate(factors, {"h": np.array([0, 1])})["y"]
    assert beliefs == pytest.approx(np.array([[0.9, 0.1], [0.5, 0.5]]))
