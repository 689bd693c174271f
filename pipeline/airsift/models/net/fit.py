"""The training loop. Step n draws its mixtures from the seed and n alone, so a run can resume."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, max_pool1d
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from airsift.errors import UsageError
from airsift.models.net.augment.mixer import Mixer
from airsift.models.net.augment.pool import ClipPool
from airsift.models.net.model import net_input
from airsift.models.net.network import Network

log = logging.getLogger("airsift")

BATCH_TICKS = 2400
MIXTURE_TICKS = (120, 120, 120, 100, 100, 80, 50, 40, 20)
"""Short mixtures teach the net to work on short clips."""
SMOOTHING = 0.005
REPORT_EVERY = 500

Loss = Callable[[Network, Mixer], Tensor]


def batch(mixer: Mixer) -> tuple[Tensor, Tensor]:
    """The net's input, and (mixtures, ticks, 4) targets."""
    ticks = int(mixer.rng.choice(MIXTURE_TICKS))
    mels, labels = zip(*(mixer.mixture(ticks) for _ in range(BATCH_TICKS // ticks)), strict=True)
    chains = torch.from_numpy(np.stack([np.stack(labels) & 1, np.stack(labels) >> 1], 1)).float()
    changes = chains.diff(prepend=chains[..., :1]).abs()
    changes = torch.maximum(changes, max_pool1d(changes, 3, 1, 1) / 2)
    targets = torch.cat([chains * (1 - 2 * SMOOTHING) + SMOOTHING, changes], 1)
    return torch.from_numpy(net_input(np.stack(mels))), targets.transpose(1, 2)


def mixture_loss(network: Network, mixer: Mixer) -> Tensor:
    inputs, targets = batch(mixer)
    return binary_cross_entropy_with_logits(network(inputs), targets) * 4


def from_scratch(network: Network) -> list[torch.optim.Optimizer]:
    """Muon for the inner layers' matrices, and AdamW for the rest."""
    inner = [convolution.matrix for convolution in network.convolutions[1:-1]]
    rest = [p for p in network.parameters() if not any(p is matrix for matrix in inner)]
    return [
        torch.optim.Muon(inner, lr=3e-3, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, lr=3e-3, weight_decay=0.01, fused=True),
    ]


def fit(
    network: Network,
    optimisers: list[torch.optim.Optimizer],
    pool: ClipPool,
    *,
    steps: int,
    seed: int,
    loss_of: Loss = mixture_loss,
    checkpoint: Path | None = None,
) -> Network:
    """The running average of the weights over about the last thirtieth of the steps."""
    average = AveragedModel(
        network, multi_avg_fn=get_ema_multi_avg_fn(max(1 - 30 / steps, 0)), use_buffers=True
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _rate(step / steps))
        for optimiser in optimisers
    ]
    stateful: list[Any] = [network, average, *optimisers, *schedules]
    run = [steps, seed, {kind: sum(map(len, clip_set.mels)) for kind, clip_set in pool.items()}]
    if checkpoint and checkpoint.exists():
        for part, state in zip(stateful, _saved_states(checkpoint, run), strict=True):
            part.load_state_dict(state)
    fast_bf16 = torch.cpu._is_avx512_bf16_supported()
    losses, began = [], time.monotonic()
    for step in range(schedules[0].last_epoch + 1, steps + 1):
        with torch.autocast("cpu", enabled=fast_bf16):
            loss = loss_of(network, Mixer(pool, np.random.default_rng([seed, step])))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        average.update_parameters(network)
        losses.append(loss.item())
        if step % REPORT_EVERY == 0 or step == steps:
            left_min = (time.monotonic() - began) / len(losses) * (steps - step) / 60
            recent = np.mean(losses[-REPORT_EVERY:])
            log.info("Step %d of %d: loss %.3f, %.0f min left", step, steps, recent, left_min)
            if checkpoint:
                unfinished = checkpoint.with_name(f"{checkpoint.name}.part")
                torch.save((run, [part.state_dict() for part in stateful]), unfinished)
                unfinished.replace(checkpoint)
    assert isinstance(average.module, Network)
    return average.module


def _saved_states(checkpoint: Path, run: list[Any]) -> list[Any]:
    try:
        saved_run, states = torch.load(checkpoint, weights_only=True)
    except Exception:  # torch names no narrower one for a file of another sort
        raise UsageError(f"{checkpoint}: not a checkpoint. Name another file.") from None
    if saved_run != run:
        raise UsageError(
            f"{checkpoint}: left by a run with other annotations, --steps or --seed. "
            "Delete it, or name another file."
        )
    return states


def _rate(progress: float) -> float:
    """A short warm-up and a straight fall, then a high rate while the weights are averaged.

    That is stochastic weight averaging. A net left at the foot of the fall knows its few songs by
    heart, and takes other rap for talk.
    """
    fallen = progress / 0.8
    return min(0.05 + fallen / 0.02, 1.02 - fallen) if fallen < 1 else 0.7
