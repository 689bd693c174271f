"""Trains `default`: each step is labelled mixtures, and mixtures on which it imitates YAMNet."""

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
from airsift.models.net.outputs.voice import FEMALE
from jobs.default_model.teacher_set import TeacherSet
from jobs.default_model.yamnet import CLASSES

LABELLED_TICKS, TEACHER_TICKS = 1200, 1200
RATE = 1e-3
FROZEN_LAYERS = 3
"""The first layers are over half of the cost of a step, and hear little that is not general."""
VOICE_FROM_STEP, VOICE_EMPHASIS = 600, 2.5
"""Few ticks have a known sex. Once the other new outputs have settled, theirs counts for more."""
TEMPERATURE = 2
TEACHER_WEIGHT = 0.15
"""Of the loss summed over the teacher's classes."""

Batch = tuple[int, Tensor, Tensor, Tensor]


def shards_by(step: int) -> int:
    """How many of the teacher's shards the net has to draw from."""
    return 6 + step // 250


def distil(
    start: Net, pool: ClipPool, teacher_set: TeacherSet, *, steps: int, seed: int, checkpoint: Path
) -> Net:
    torch.manual_seed(seed)
    network = Network.from_net(start, tuple(name for name in OUTPUTS if name not in start.outputs))
    # This head imitates the teacher, and is then thrown away.
    imitator = nn.Sequential(nn.Linear(EMBEDDING_SIZE, 384), nn.ReLU(), nn.Linear(384, CLASSES))
    nn.init.constant_(imitator[-1].bias, -4.5)
    both = nn.ModuleList([network, imitator])

    def draw(step: int, rng: Generator) -> Batch:
        teacher_set.grow_to(shards_by(step))
        inputs, targets = mixtures(Mixer(pool, rng), network.outputs, LABELLED_TICKS)
        ticks = targets.shape[1]
        mel, more, teacher = teacher_set.draw(TEACHER_TICKS // ticks, ticks // TICKS_PER_S, rng)
        inputs = torch.cat([inputs, torch.from_numpy(net_input(mel))])
        with torch.no_grad():
            hidden = network.through(slice(FROZEN_LAYERS), inputs)
        return (
            step,
            hidden,
            torch.cat([targets, torch.from_numpy(more)]),
            torch.from_numpy(teacher / np.float32(TEMPERATURE)).sigmoid(),
        )

    def loss_of(batch: Batch) -> Tensor:
        step, hidden, targets, teacher = batch
        embedding = network.embed(hidden, FROZEN_LAYERS)
        by_second = embedding[-len(teacher) :].unflatten(1, (-1, TICKS_PER_S)).mean(dim=2)
        imitation = binary_cross_entropy_with_logits(imitator(by_second).float(), teacher)
        scores = network.head(embedding)
        labelled = output_loss(scores, targets, network.outputs)
        if step > VOICE_FROM_STEP:
            voice = [network.outputs.index(FEMALE.name)]
            again = output_loss(scores[..., voice], targets[..., voice], [FEMALE.name])
            labelled = labelled + VOICE_EMPHASIS * again
        return labelled + TEACHER_WEIGHT * CLASSES * imitation

    matrices = [convolution.matrix for convolution in network.convolutions[FROZEN_LAYERS:-1]]
    optimisers = optimisers_of([*matrices, imitator[0].weight], both, RATE)
    options = {"steps": steps, "seed": seed, "checkpoint": checkpoint, "drawing_processes": 1}
    return fit(both, optimisers, draw, loss_of, last_rate=1, **options)[0].to_net()
