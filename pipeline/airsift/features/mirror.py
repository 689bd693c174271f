"""Values mirrored at both ends, for windows that reach past them."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray


def mirrored(values: NDArray[Any], before: int, after: int, *, axis: int = 0) -> NDArray[Any]:
    """As `np.pad` in its "symmetric" mode, which takes ten times as long on a clip."""
    return values.take(_indices(values.shape[axis], before, after), axis)


@lru_cache(128)
def _indices(count: int, before: int, after: int) -> NDArray[np.intp]:
    return np.pad(np.arange(count), (before, after), "symmetric")
