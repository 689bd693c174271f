"""Trains `default`: each step is labelled mixtures, and mixtures on which it imitates YAMNet."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from airsift.grid import TICKS_PER_S
from airsift.models.net.augment.mixer import Mixer
from airsift.models.net.augment.pool import ClipPool
from airsift.models.net.fit import fit, mixtures, optimisers_of, output_loss
from airsift.models.net.layers import EMBEDDING_SIZE, net_input
from airsift.models.net.model import Net
from airsift.models.net.network import Network
from airsift.models.net.outputs import OUTPUTS
from jobs.default_model.teacher_set import TeacherSet
from jobs.default_model.yamnet import CLASSES

LABELLED_TICKS, TEACHER_TICKS = 1200, 1200
RATE = 3e-3
EARLY_LAYERS, EARLY_STEPS, EARLY_PERIOD = 2, 1200, 5
"""The first layers' gradients are over half of the cost of a step. So after the first steps they
learn in only one step of each period."""
TEMPERATURE = 2
TEACHER_WEIGHT = 0.15
"""Of the loss summed over the teacher's classes."""

Batch = tuple[int, Tensor, Tensor, Tensor]


def shards_by(step: int) -> int:
    """How many of the teacher's shards the net has to draw from."""
    return 6 + min(step // 200, 34)


def distil(
    pool_at: Callable[[int], ClipPool],
    teacher_set: TeacherSet,
    *,
    steps: int,
    seed: int,
    checkpoint: Path,
) -> Net:
    torch.manual_seed(seed)
    network = Network(tuple(OUTPUTS))
    # This head imitates the teacher, and is then thrown away.
    imitator = nn.Sequential(nn.Linear(EMBEDDING_SIZE, 384), nn.ReLU(), nn.Linear(384, CLASSES))
    nn.init.constant_(imitator[-1].bias, -4.5)
    both = nn.ModuleList([network, imitator])

    def draw(step: int, rng: Generator) -> Batch:
        teacher_set.grow_to(shards_by(step))
        inputs, targets = mixtures(Mixer(pool_at(step), rng), network.outputs, LABELLED_TICKS)
        ticks = targets.shape[1]
        mel, more, teacher = teacher_set.draw(TEACHER_TICKS // ticks, ticks // TICKS_PER_S, rng)
        return (
            step,
            torch.cat([inputs, torch.from_numpy(net_input(mel))]),
            torch.cat([targets, torch.from_numpy(more)]),
            torch.from_numpy(teacher / np.float32(TEMPERATURE)).sigmoid(),
        )

    def loss_of(batch: Batch) -> Tensor:
        step, inputs, targets, teacher = batch
        with torch.set_grad_enabled(step <= EARLY_STEPS or step % EARLY_PERIOD == 0):
            hidden = network.through(slice(EARLY_LAYERS), inputs)
        last = network.last_hidden(hidden, EARLY_LAYERS)
        by_second = last[-len(teacher) :].unflatten(1, (-1, TICKS_PER_S)).mean(dim=2)
        imitation = binary_cross_entropy_with_logits(imitator(by_second).float(), teacher)
        labelled = output_loss(network.head(last), targets, network.outputs)
        return labelled + TEACHER_WEIGHT * CLASSES * imitation

    matrices = [convolution.matrix for convolution in network.convolutions[1:-1]]
    optimisers = optimisers_of([*matrices, imitator[0].weight], both, RATE)
    options = {"steps": steps, "seed": seed, "checkpoint": checkpoint, "drawing_processes": 1}
    return fit(both, optimisers, draw, loss_of, **options)[0].to_net()
