"""Fits a tagger's classifier to a sample of seconds."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans

from airsift.features.frames import Floats
from airsift.models.net.extension import Linear
from airsift.models.tagger.model import Classifier

Embeddings = NDArray[np.uint8]
Learner = Callable[[Embeddings, NDArray[np.intp], NDArray[np.float64]], Callable[..., Floats]]
"""Embeddings, each one's component and its weight -> a function that gives log-likelihoods."""

CLUSTERS_OF_NONE = 8
"""All else that is on air is many sorts of sound, which no one mean describes."""
SHRINKAGE = 0.3
"""Of the covariance toward a sphere: ten examples cannot fill 128 dimensions."""
CLEANING_ROUNDS = 2
_LEAST_SECONDS_IN_A_CLUSTER = 20


def linear_discriminant(
    embeddings: Embeddings, components: NDArray[np.intp], weights: NDArray[np.float64]
) -> Linear:
    """Gaussians with one covariance. scikit-learn's would take no weights for the rows."""
    members = components == np.arange(components.max() + 1)[:, None]
    means = np.array([embeddings[own].mean(axis=0) for own in members])
    residuals = embeddings - means[components]
    covariance = (residuals.T * weights) @ residuals / weights.sum()
    sphere = (np.trace(covariance) / len(covariance) + 1e-3) * np.eye(len(covariance))
    slopes = np.linalg.solve((1 - SHRINKAGE) * covariance + SHRINKAGE * sphere, means.T)
    return Linear(np.vstack([slopes, -(means * slopes.T).sum(axis=1) / 2]).astype(np.float32))


def fit_classifier(
    embeddings: Embeddings,
    targets: NDArray[np.bool_],
    is_contrast: NDArray[np.bool_],
    learner: Learner = linear_discriminant,
) -> Classifier:
    """`targets` is (seconds, classes). Contrast is only presumed to be none of them.

    So what sounds like a class is first taken out of it.
    """
    kept = np.ones(len(targets), bool)
    for _ in range(CLEANING_ROUNDS * is_contrast.any()):
        rough = _fit(embeddings[kept], targets[kept], 1, linear_discriminant)
        likeliest = rough.log_likelihoods(embeddings).argmax(axis=1)
        cleaned = ~(is_contrast & rough.has_class[:, likeliest].any(axis=0))
        kept = cleaned if cleaned[is_contrast].any() else kept
    return _fit(embeddings[kept], targets[kept], CLUSTERS_OF_NONE, learner)


def _fit(
    embeddings: Embeddings, targets: NDArray[np.bool_], clusters: int, learner: Learner
) -> Classifier:
    patterns, components = np.unique(targets, axis=0, return_inverse=True)
    components, is_none = components.ravel(), ~targets.any(axis=1)
    # Seconds with no class have the first pattern. Silence repeats, and k-means wants points apart.
    none = embeddings[is_none]
    distinct = len({row.tobytes() for row in none})
    if (clusters := min(clusters, distinct // _LEAST_SECONDS_IN_A_CLUSTER)) > 1:
        found = KMeans(clusters, n_init=1, random_state=0).fit_predict(none.astype(np.float64))
        components += clusters - 1
        components[is_none] = found
        patterns = patterns.repeat([clusters] + [1] * (len(patterns) - 1), axis=0)
    # The examples weigh as much as all the rest.
    weights = 1 / np.bincount(is_none)[is_none.astype(int)]
    return Classifier(learner(embeddings, components, weights), patterns.T.copy())
