"""Trains the head that gives `large` its second opinion, on Whisper's encoding of mixtures."""

from pathlib import Path

import librosa
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import dropout

from airsift.grid import BLOCK_S, CELLS_PER_S, SAMPLE_RATE, TICKS_PER_S
from airsift.models.net import whisper
from airsift.models.net.fit import fit, output_loss, targets_of
from airsift.models.net.large import CONTEXTS, HEAD_WIDTH, REVIEWED, context_means
from airsift.models.net.whisper_file import whisper_file
from jobs.default_model.waveforms import WaveformMixer

SHARES = {"speech": 44, "instrumental": 7, "song": 8, "a-cappella": 10, "made-singing": 3}
SHARES |= {"rap": 2, "noise": 12, "vocal": 8, "laughter": 3, "applause": 2, "crowd": 1}
SHARDS, SHARD_BLOCKS = 24, 500
STEPS, BATCH = 2500, 48
CELLS = BLOCK_S * CELLS_PER_S

_RECORD = np.dtype(
    [
        ("encoded", np.float16, (CELLS, whisper.DEPTH * whisper.WIDTH)),
        ("targets", np.float16, (CELLS, len(REVIEWED))),
        ("cells", np.int8),
    ]
)


def mel_filters() -> np.ndarray:
    filters = librosa.filters.mel(sr=SAMPLE_RATE, n_fft=whisper.WINDOW, n_mels=whisper.BANDS)
    return np.ascontiguousarray(filters.T, np.float16)


def encoded_shard(mixer: WaveformMixer, path: Path, rng: Generator) -> np.ndarray:
    """Blocks of 2 to 5 s. In some, one mixture is cut to another."""
    if not path.exists():
        encoder = whisper.Encoder(whisper_file(), mel_filters().astype(np.float32))
        records = np.zeros(SHARD_BLOCKS, _RECORD)
        records["targets"] = np.nan
        for record in records:
            seconds = int(rng.choice([2, 2, 3, 3, 4, BLOCK_S, BLOCK_S]))
            cut = rng.integers(1, seconds) if seconds > 3 and rng.random() < 0.35 else 0
            parts = [mixer.mixture(length, rng) for length in (cut, seconds - cut) if length]
            samples = np.concatenate([p.samples / (p.samples.std() + 1e-9) for p in parts])
            targets = np.concatenate([targets_of(part.truth, REVIEWED) for part in parts])
            record["cells"] = cells = seconds * CELLS_PER_S
            record["encoded"][:cells] = encoder(samples).reshape(cells, -1)
            record["targets"][:cells] = targets[:: TICKS_PER_S // CELLS_PER_S]
        np.save(unfinished := path.with_suffix(".part.npy"), records)
        unfinished.rename(path)
    return np.load(path)


def encoded_set(mixer: WaveformMixer, folder: Path, shards: int, seed: int) -> np.ndarray:
    folder.mkdir(exist_ok=True)
    rngs = (np.random.default_rng([seed, index, 2]) for index in range(shards))
    return np.concatenate(
        [encoded_shard(mixer, folder / f"{i}.npy", r) for i, r in enumerate(rngs)]
    )


class Head(nn.Module):
    """`large.head_scores` in torch."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.cell = nn.Linear(inputs, HEAD_WIDTH)
        self.context = nn.Linear(len(CONTEXTS) * HEAD_WIDTH, HEAD_WIDTH)
        self.output = nn.Linear(HEAD_WIDTH, len(REVIEWED))

    def forward(self, encoded: Tensor) -> Tensor:
        cells = dropout(self.cell(encoded).relu(), 0.2, self.training)
        means = torch.from_numpy(context_means(cells.shape[1]))
        return self.output(self.context(torch.cat([mean @ cells for mean in means], 2)).relu())


def train_head(records: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    torch.manual_seed(seed)
    sample = records["encoded"][:2000, :4].astype(np.float32)
    mean, spread = (torch.from_numpy(f(sample, axis=(0, 1))) for f in (np.mean, np.std))
    alike = {cells: np.flatnonzero(records["cells"] == cells) for cells in set(records["cells"])}
    head = Head(len(mean))

    def draw(_: int, rng: Generator) -> tuple[Tensor, Tensor]:
        cells = rng.choice(records["cells"])
        chosen = rng.choice(alike[cells], BATCH)
        encoded, targets = (torch.from_numpy(records[n][chosen, :cells]) for n in _RECORD.names[:2])
        # Whole features are dropped, so that the head leans on none of them.
        kept = torch.from_numpy(rng.random((BATCH, 1, len(mean)), np.float32) < 0.7) / 0.7
        return (encoded.float() - mean) * (kept / spread), targets.float()

    def loss_of(batch: tuple[Tensor, Tensor]) -> Tensor:
        return output_loss(head(batch[0]), batch[1], REVIEWED)

    optimiser = torch.optim.AdamW(head.parameters(), lr=1e-3, weight_decay=0.5, fused=True)
    weights = fit(head, [optimiser], draw, loss_of, steps=STEPS, seed=seed).state_dict()
    weights["cell.weight"] = (weights["cell.weight"] / spread).half().float()
    weights["cell.bias"] -= weights["cell.weight"] @ mean
    head_arrays = {name: tensor.numpy().astype(np.float16) for name, tensor in weights.items()}
    return head_arrays | {"mel_filters": mel_filters()}
