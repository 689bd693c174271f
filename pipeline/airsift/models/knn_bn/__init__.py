"""Giannakopoulos, Pikrakis and Theodoridis: nine kNNs, combined by a Bayesian network.

Importing this package loads only what applies a fitted model.
"""

from airsift.models.knn_bn.model import KnnBn

__all__ = ["KnnBn"]
