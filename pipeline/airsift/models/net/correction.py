"""Fits the correction of an `Adapted` net: logistic regression on top of the net's own log-odds."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from airsift.models.net.extension import Linear

PENALTY, ANCHOR = 2.0, 80.0
_SHRINKAGE = 0.3


def fit_correction(
    embeddings: NDArray[np.uint8],
    log_odds: NDArray[np.floating],
    truth: NDArray[np.floating],
    others: NDArray[np.uint8],
) -> Linear:
    """`log_odds` and `truth` are (seconds, 2), of speech and of music.

    `PENALTY` holds down the whitened weights, and `ANCHOR` the correction's mean size on
    `others`, which nobody annotated. So the net stays as it is unless its mistakes outweigh them.
    """
    every = np.concatenate([embeddings, others])
    mean = every.mean(axis=0)
    spread, axes = np.linalg.eigh(np.cov(every.T, bias=True))
    whitening = axes / np.sqrt(spread + _SHRINKAGE * spread.mean() + 1e-6)
    inputs, anchors = np.split(
        np.c_[(every - mean) @ whitening, np.ones(len(every))], [len(embeddings)]
    )
    anchor = ANCHOR / max(len(anchors), 1)

    def loss_and_gradient(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = flat.reshape(-1, 2)
        corrected, moved = log_odds + inputs @ weights, anchors @ weights
        # It gives way where the correction is large: the same mistake may be among the others.
        resistance = anchor * np.log1p(moved**2).sum() / 2
        loss = (np.logaddexp(0, corrected) - truth * corrected).sum() + resistance
        pull = anchor * anchors.T @ (moved / (1 + moved**2))
        gradient = inputs.T @ (expit(corrected) - truth) + pull
        return loss + PENALTY * flat @ flat / 2, gradient.ravel() + PENALTY * flat

    start = np.zeros(2 * inputs.shape[1])
    weights = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").x.reshape(-1, 2)
    on_embedding = whitening @ weights[:-1]
    return Linear(np.vstack([on_embedding, weights[-1] - mean @ on_embedding]).astype(np.float32))
