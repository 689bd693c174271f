"""What an output is: how a training mixture teaches it, and which tags it gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from airsift.features.frames import Floats
from airsift.labels import Label

Labels = NDArray[np.int8]


class Truth(NamedTuple):
    """What is in each tick of a training mixture."""

    labels: Labels
    powers: Mapping[str, Floats]
    """The mean power of each kind of clip that is there. Talk is under its sex, if known."""

    def power(self, *kinds: str) -> Floats:
        present = (self.powers[kind] for kind in kinds if kind in self.powers)
        return sum(present, np.zeros(len(self.labels), np.float32))


@dataclass(frozen=True)
class Output:
    name: str
    target: Callable[[Truth], NDArray[np.floating]]
    """Per tick: a probability, or a quantity. NaN where the mixture does not say."""
    needs: tuple[str, ...] = ()
    """A new net gets this output only if it has clips of all these kinds to learn from."""
    weight: float = 1.0
    """In the loss."""
    unit: float | None = None
    """The net scores a quantity in this unit. Without one it scores log-odds."""
    tags: Callable[[Floats, Labels], dict[str, Floats]] | None = None
    """From a recording's scores and final labels: each tag's confidence per tick, or else 0."""


def is_one_of(labels: Labels, some: Sequence[Label]) -> NDArray[np.bool_]:
    """`np.isin` takes ten times as long on a clip."""
    return np.logical_or.reduce(labels == np.array(some, np.int8)[:, None])
