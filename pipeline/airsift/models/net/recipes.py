"""The two ways to a `Net`: from scratch, or by adapting one."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate

from airsift.models.net.augment.mixer import Mixer
from airsift.models.net.augment.pool import ClipPool
from airsift.models.net.fit import batch, fit, from_scratch
from airsift.models.net.model import FRAMES_PER_TICK, Net
from airsift.models.net.network import Network
from airsift.models.net.validation import calibrate, clip_error_rate

ADAPTING_RATE = 3e-4
NEAR_ENOUGH = 0.3
REHEARSAL_WEIGHT = 1.0
KEPT_SHARE = 0.5
"""An adapted net's weights go this share of the way back to those it started from."""


def train(
    pool: ClipPool,
    held_pool: ClipPool,
    *,
    start: Net | None,
    steps: int,
    seed: int,
    checkpoint: Path | None,
) -> tuple[Net, dict[str, Any]]:
    """The net, and its figures on `held_pool`."""
    torch.manual_seed(seed)
    figures = {}
    if start:
        net = _adapted(start, pool, steps=steps, seed=seed, checkpoint=checkpoint)
        figures["held_out_error_rate_before"] = clip_error_rate(start, held_pool)
    else:
        network = Network()
        optimisers = from_scratch(network)
        network = fit(network, optimisers, pool, steps=steps, seed=seed, checkpoint=checkpoint)
        # Kinds that were too scarce to hold out come from the training clips.
        mixer = Mixer(pool | held_pool, np.random.default_rng(seed))
        net = calibrate(Net(network.to_weights()), mixer, min(steps, 1000))
    return net, figures | {"held_out_error_rate": clip_error_rate(net, held_pool)}


def _adapted(start: Net, pool: ClipPool, *, steps: int, seed: int, checkpoint: Path | None) -> Net:
    """The audio that `start` learnt from is not at hand, so it stands in as a teacher.

    The net must go on answering as it did wherever that was right, and on mixtures warped until
    they are unlike the archive. So only its mistakes move it.
    """
    teacher, network = Network.from_weights(start.weights), Network.from_weights(start.weights)

    def loss_of(network: Network, mixer: Mixer) -> Tensor:
        inputs, truth = batch(mixer)
        foreign = _warped(inputs, mixer.rng)
        with torch.no_grad():
            answers, foreign_answers = teacher(inputs).sigmoid(), teacher(foreign).sigmoid()
        targets = torch.where((answers - truth).abs() < NEAR_ENOUGH, answers, truth)
        lesson = binary_cross_entropy_with_logits(network(inputs), targets)
        rehearsal = binary_cross_entropy_with_logits(network(foreign), foreign_answers)
        return lesson + REHEARSAL_WEIGHT * rehearsal

    optimiser = torch.optim.Adam(network.parameters(), lr=ADAPTING_RATE)
    network = fit(
        network, [optimiser], pool, steps=steps, seed=seed, loss_of=loss_of, checkpoint=checkpoint
    )
    with torch.no_grad():
        for adapted, original in zip(network.parameters(), teacher.parameters(), strict=True):
            adapted.lerp_(original, KEPT_SHARE)
    return replace(start, weights=network.to_weights())


def _warped(inputs: Tensor, rng: np.random.Generator) -> Tensor:
    """Half of the mixtures, much faster or slower, and higher or lower."""
    mixtures, _, bands, frames = inputs.shape
    size = (round(bands * 1.4 ** rng.random()), round(frames * 2.5 ** rng.uniform(-0.6, 1)))
    warped = interpolate(inputs[: mixtures // 2], size, mode="bilinear")
    lowest = rng.integers(size[0] - bands + 1)
    frames = min(frames, size[1] - size[1] % FRAMES_PER_TICK)
    return warped[:, :, lowest : lowest + bands, :frames]
