"""The two ways to a `Net`: from scratch, or by adapting one."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import interpolate

from airsift.models.net import fit
from airsift.models.net.augment.mixer import Mixer
from airsift.models.net.augment.pool import ClipPool
from airsift.models.net.layers import FRAMES_PER_TICK
from airsift.models.net.model import Net
from airsift.models.net.network import Network
from airsift.models.net.outputs import OUTPUTS
from airsift.models.net.validation import calibrate

FROM_SCRATCH_RATE = 3e-3
ADAPTING_RATE = 3e-4
NEAR_ENOUGH = 0.3
KEPT_SHARE = 0.5
"""An adapted net's weights go this share of the way back to those it started from."""
RANGE_BATCHES, RANGE_TICKS = 9, 1200


def train(
    pool: ClipPool,
    held_pool: ClipPool,
    *,
    start: Net | None,
    steps: int,
    seed: int,
    checkpoint: Path | None,
) -> Net:
    torch.manual_seed(seed)
    sizes = {kind: sum(map(len, clips.mels)) for kind, clips in pool.items()}
    run = {"steps": steps, "seed": seed, "checkpoint": checkpoint, "data_key": [steps, sizes]}
    if start:
        return with_ranges(_adapted(start, pool, run), pool, seed)
    # Kinds that were too scarce to hold out come from the training clips.
    mixer = Mixer(pool | held_pool, np.random.default_rng(seed))
    net = with_ranges(_from_scratch(pool, run), pool, seed)
    drawn = (mixer.mixture(300) for _ in range(min(steps, 1000)))
    return calibrate(net, [(net.score_mel(mel), truth.labels) for mel, truth in drawn])


def with_ranges(net: Net, pool: ClipPool, seed: int) -> Net:
    """So that it runs in 8 bits. They are the median of several batches' largest values."""
    network, mixer = Network.from_net(net), Mixer(pool, np.random.default_rng(seed))
    with torch.no_grad():
        batches = (fit.mixtures(mixer, net.outputs, RANGE_TICKS)[0] for _ in range(RANGE_BATCHES))
        ranges = torch.stack([network.ranges(inputs) for inputs in batches])
    return replace(net, ranges=ranges.median(dim=0).values.numpy())


def _from_scratch(pool: ClipPool, run: dict[str, Any]) -> Net:
    outputs = tuple(name for name, output in OUTPUTS.items() if set(output.needs) <= set(pool))
    network = Network(outputs)
    inner = [convolution.matrix for convolution in network.convolutions[1:-1]]
    return fit.fit(
        network,
        fit.optimisers_of(inner, network, FROM_SCRATCH_RATE),
        lambda _, rng: fit.mixtures(Mixer(pool, rng), outputs, fit.BATCH_TICKS),
        lambda batch: fit.output_loss(network(batch[0]), batch[1], outputs),
        **run,
    ).to_net()


def _adapted(start: Net, pool: ClipPool, run: dict[str, Any]) -> Net:
    """The audio that `start` learnt from is not at hand, so it stands in as a teacher.

    The net must go on answering as it did wherever that was right, and on mixtures warped until
    they are unlike the archive. So only its mistakes about speech and music move it.
    """
    teacher, network = Network.from_net(start), Network.from_net(start)
    is_taught = torch.tensor([not OUTPUTS[name].needs for name in start.outputs])

    def answers(inputs: Tensor) -> Tensor:
        with torch.no_grad():
            scores = teacher(inputs)
        return torch.where(fit.quantities(start.outputs), scores, scores.sigmoid())

    def draw(_: int, rng: Generator) -> list[tuple[Tensor, Tensor]]:
        inputs, truth = fit.mixtures(Mixer(pool, rng), start.outputs, fit.BATCH_TICKS)
        answered, foreign = answers(inputs), _warped(inputs, rng)
        mistaken = is_taught & ((answered - truth).abs() >= NEAR_ENOUGH)
        return [(inputs, torch.where(mistaken, truth, answered)), (foreign, answers(foreign))]

    def loss_of(batches: list[tuple[Tensor, Tensor]]) -> Tensor:
        losses = [fit.output_loss(network(x), targets, start.outputs) for x, targets in batches]
        return torch.stack(losses).mean()

    optimiser = torch.optim.Adam(network.parameters(), lr=ADAPTING_RATE)
    average = fit.fit(network, [optimiser], draw, loss_of, **run)
    with torch.no_grad():
        for adapted, original in zip(average.parameters(), teacher.parameters(), strict=True):
            adapted.lerp_(original, KEPT_SHARE)
    return replace(start, weights=average.to_net().weights)


def _warped(inputs: Tensor, rng: Generator) -> Tensor:
    """Half of the mixtures, much faster or slower, and higher or lower."""
    mixtures, _, bands, frames = inputs.shape
    size = (round(bands * 1.4 ** rng.random()), round(frames * 2.5 ** rng.uniform(-0.6, 1)))
    warped = interpolate(inputs[: mixtures // 2], size, mode="bilinear")
    lowest = rng.integers(size[0] - bands + 1)
    frames = min(frames, size[1] - size[1] % FRAMES_PER_TICK)
    return warped[:, :, lowest : lowest + bands, :frames]
