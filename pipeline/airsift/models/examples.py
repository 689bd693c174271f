"""Training rows, and the two things that fitting may do with rows that lie on many machines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

FOLDS = 5


@dataclass(frozen=True)
class Examples:
    columns: NDArray[np.float32]
    """(features, rows)."""
    classes: NDArray[np.int8]
    """Positions in the model's list of labels."""
    folds: NDArray[np.int8]
    """Under `FOLDS`. Rows that resemble each other, as those of one speaker do, share a fold."""

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        fields = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(*(np.concatenate(arrays, axis=-1) for arrays in fields))

    def take(self, rows: NDArray[Any]) -> Examples:
        """`rows` is a mask, or indices."""
        indices = np.flatnonzero(rows) if rows.dtype == bool else rows
        return Examples(*(array.take(indices, axis=-1) for array in vars(self).values()))

    def __len__(self) -> int:
        return len(self.classes)

    def __setstate__(self, state: dict[str, NDArray[Any]]) -> None:
        # Back from disk or the network, an array may be unaligned, and `take` would copy it whole.
        vars(self).update({name: np.require(array, None, "A") for name, array in state.items()})

    def __sizeof__(self) -> int:
        # Tells a worker what it gains by moving these rows to disk.
        return sum(array.nbytes for array in vars(self).values())


class Partitions(Protocol):
    """`Examples` in parts, of which only summaries come back."""

    def reduce[T](self, summarise: Callable[[Examples], T], combine: Callable[[list[T]], T]) -> T:
        """`combine` is applied to summaries and to its own results, in any grouping."""

    def shuffle[T](
        self, split: Callable[[Examples], list[Any]], combine: Callable[[list[Any]], T], n_out: int
    ) -> list[T]:
        """Splits each part `n_out` ways, and combines the n-th shares of all parts."""


def add_up(counts: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    return sum(counts[1:], counts[0])
