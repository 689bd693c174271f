"""The `large` model: a net, with a second opinion from Whisper's encoder where it is unsure."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from airsift.features.frames import Floats, Frames
from airsift.grid import BLOCK_S, CELLS_PER_S, TICKS_PER_S
from airsift.models.base import Scores
from airsift.models.net import whisper
from airsift.models.net.model import Net, checked_weights
from airsift.models.net.outputs import activity
from airsift.models.net.whisper_file import whisper_file

REVIEWED = ("speech", "music", "female", "laughter", "applause", "singing")
"""The outputs of the head on the encoder."""
HEAD_WIDTH = 128
HEAD_SHAPES = {
    "mel_filters": (whisper.WINDOW // 2 + 1, whisper.BANDS),
    "cell.weight": (HEAD_WIDTH, whisper.DEPTH * whisper.WIDTH),
    "cell.bias": (HEAD_WIDTH,),
    "context.weight": (HEAD_WIDTH, 3 * HEAD_WIDTH),
    "context.bias": (HEAD_WIDTH,),
    "output.weight": (len(REVIEWED), HEAD_WIDTH),
    "output.bias": (len(REVIEWED),),
}
CONTEXTS = (0, 2, 10)
"""The head sees each cell, and the means of this many cells to each side of it."""

SURE_LOG_ODDS = (3.0, 2.5, 1.75)
"""The net is unsure of a block if those of speech, of music or of sex average less in size."""
CLEAR_TALK_LOG_ODDS, MAX_LOG_ODDS = 2.5, 5.0
HEAD_SHARE = 0.65

_TICKS_PER_BLOCK = BLOCK_S * TICKS_PER_S


@dataclass(eq=False)
class Large(Net):
    kind: ClassVar[str] = "large"

    head: dict[str, NDArray[np.float16]] = field(default_factory=dict)
    """Named and shaped as in `HEAD_SHAPES`."""

    def prepare(self) -> None:
        whisper_file()

    def reviewed(self, ticks: Floats, frames: Frames) -> Floats:
        encoder = _encoder(self.head["mel_filters"].tobytes())
        columns = [self.outputs.index(name) for name in REVIEWED]
        for index, samples in enumerate(frames.samples):
            block = ticks[index * _TICKS_PER_BLOCK :][:_TICKS_PER_BLOCK]
            if samples.any() and self._needs_review(block):
                opinion = head_scores(self.head, encoder(samples))
                opinion = opinion.repeat(TICKS_PER_S // CELLS_PER_S, axis=0)
                block[:, columns] += HEAD_SHARE * (opinion - block[:, columns])
        return ticks

    def _needs_review(self, block: Floats) -> bool:
        """The net is the better judge of a change of label, and of music under clear talk."""
        speech, music, *changes = block[:, : len(activity.NAMES)].T
        log_odds = (
            self.log_odds(Scores.without_embeddings(block), 0),
            np.where(speech > CLEAR_TALK_LOG_ODDS, MAX_LOG_ODDS, music),
            np.where(speech > 0, block[:, self.outputs.index("female")], MAX_LOG_ODDS),
        )
        sizes = np.minimum(np.abs(log_odds), MAX_LOG_ODDS).mean(axis=1)
        return bool((sizes < SURE_LOG_ODDS).any() and np.max(changes) < 0)

    def to_data(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        settings, arrays = super().to_data()
        return settings, arrays | self.head

    @classmethod
    def from_data(cls, settings: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> Self:
        model = super().from_data(settings, arrays)
        if lacking := set(REVIEWED) - set(model.outputs):
            raise ValueError(f"its net does not score {', '.join(sorted(lacking))}")
        model.head = checked_weights(arrays, HEAD_SHAPES)
        return model


@cache
def _encoder(mel_filters: bytes) -> whisper.Encoder:
    """One for the process, however often the model is unpickled."""
    filters = np.frombuffer(mel_filters, np.float16).reshape(-1, whisper.BANDS)
    return whisper.Encoder(whisper_file(), filters.astype(np.float32))


def context_means(cells: int) -> Floats:
    """(`CONTEXTS`, cells, cells) matrices that take the means."""
    distance = np.abs(np.subtract.outer(np.arange(cells), np.arange(cells)))
    near = np.stack([distance <= reach for reach in CONTEXTS]).astype(np.float32)
    return near / near.sum(axis=2, keepdims=True)


def head_scores(head: Mapping[str, NDArray[np.float16]], encoded: Floats) -> Floats:
    """The encoder's output -> (cells, `REVIEWED`) log-odds."""

    def dense(name: str, inputs: Floats) -> Floats:
        return inputs @ head[f"{name}.weight"].astype(np.float32).T + head[f"{name}.bias"]

    cells = np.maximum(dense("cell", encoded.reshape(len(encoded), -1)), 0)
    contexts = np.concatenate(context_means(len(cells)) @ cells, axis=1)
    return dense("output", np.maximum(dense("context", contexts), 0))
