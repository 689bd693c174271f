"""Fits a tagger's classifier to a sample of seconds."""

from collections.abc import Callable
from typing import NamedTuple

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
SHRINKAGE = 0.25
"""Of the covariance toward a sphere: ten examples cannot fill 128 dimensions."""
CLEANING_ROUNDS, CLEANING_MARGIN = 2, 3.0
"""Contrast goes if its log-odds are within the margin of those of the weakest examples."""
FALSE_SHARE = 0.02
"""A class varies more than its few examples do, while all the rest is well known. So its
threshold is lowered until this share of the other seconds, before smoothing, would pass."""
SWITCH_COST_A_SECOND = 25
"""Of a class's usual length. A clear stretch of two thirds of that stands, and any of 2.5 s."""
_LEAST_SECONDS_IN_A_CLUSTER = 100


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


class Seconds(NamedTuple):
    """What a classifier is fitted on."""

    embeddings: Embeddings
    targets: NDArray[np.bool_]
    """(seconds, classes)."""
    is_contrast: NDArray[np.bool_]
    """Not annotated, and only presumed to have no class."""
    folds: NDArray[np.intp]
    """Those of one group share a fold."""

    def take(self, rows: NDArray[np.bool_]) -> Seconds:
        return Seconds(
            self.embeddings[rows], self.targets[rows], self.is_contrast[rows], self.folds[rows]
        )

    def without_class(self) -> list[NDArray[np.bool_]]:
        """The rows of the contrast, and those marked as no class, as far as there are any."""
        marked = ~self.targets.any(axis=1) & ~self.is_contrast
        return [rows for rows in (self.is_contrast, marked) if rows.any()]

    def of_known_classes(self) -> tuple[Seconds, NDArray[np.bool_]]:
        """Without the classes that are in none or all of these; and which are left."""
        known = np.asarray(self.targets.any(axis=0) & ~self.targets.all(axis=0))
        return self._replace(targets=self.targets[:, known]), known


def fit_classifier(
    seconds: Seconds, usual_s: NDArray[np.floating], learner: Learner = linear_discriminant
) -> Classifier:
    """`usual_s` is how long each class's examples last."""
    if seconds.is_contrast.any():
        seconds = seconds.take(~_unmarked_examples(seconds))
    classifier = _fit(seconds, CLUSTERS_OF_NONE, learner)
    if len(none := seconds.embeddings[~seconds.targets.any(axis=1)]):
        margins = -np.quantile([*classifier.log_odds(none)], 1 - FALSE_SHARE, axis=1)
        classifier = classifier._replace(priors=margins.clip(0, 100))
    return classifier._replace(switch_costs=np.clip(SWITCH_COST_A_SECOND * usual_s, 30, 100))


def _unmarked_examples(seconds: Seconds) -> NDArray[np.bool_]:
    """Contrast that is likelier a class than not, or about as like one as some examples are."""
    likely = np.zeros(len(seconds.targets), bool)
    for _ in range(CLEANING_ROUNDS):
        rough = _fit(seconds.take(~likely), 1, linear_discriminant)
        scores, is_class = rough.log_likelihoods(seconds.embeddings), rough.has_class.any(axis=0)
        leads = scores[:, is_class].max(axis=1) - scores[:, ~is_class].max(axis=1)
        least = min(np.quantile(leads[seconds.targets.any(axis=1)], 0.05) - CLEANING_MARGIN, 0)
        likely = seconds.is_contrast & (leads > max(least, leads[seconds.is_contrast].min()))
    return likely


def _fit(seconds: Seconds, clusters: int, learner: Learner) -> Classifier:
    embeddings, targets = seconds.embeddings, seconds.targets
    patterns, components = np.unique(targets, axis=0, return_inverse=True)
    components, is_none = components.ravel(), ~targets.any(axis=1)
    # What was marked as no class has clusters of its own, or the contrast would swamp it.
    for own in seconds.without_class():
        found = _clusters(embeddings[own], clusters)
        components[own] = len(patterns) + found
        patterns = np.pad(patterns, [(0, int(found.max()) + 1), (0, 0)])
    used, components = np.unique(components, return_inverse=True)
    # The examples weigh as much as all the rest.
    weights = 1 / np.bincount(is_none)[is_none.astype(int)]
    return Classifier(
        learner(embeddings, components, weights),
        patterns[used].T.copy(),
        *np.zeros((2, targets.shape[1])),
    )


def _clusters(embeddings: Embeddings, most: int) -> NDArray[np.intp]:
    distinct = len({row.tobytes() for row in embeddings})  # silence repeats
    if (count := min(most, distinct // _LEAST_SECONDS_IN_A_CLUSTER)) < 2:
        return np.zeros(len(embeddings), np.intp)
    return KMeans(count, n_init=1, random_state=0).fit_predict(embeddings.astype(np.float64))
