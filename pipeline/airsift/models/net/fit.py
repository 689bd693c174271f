"""The training loop. Step n draws its batch from the seed and n alone, so a run can resume."""

import logging
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from airsift.errors import UsageError
from airsift.features.frames import Floats
from airsift.models.net.augment.mixer import Mixer
from airsift.models.net.layers import net_input
from airsift.models.net.muon import Muon
from airsift.models.net.outputs import OUTPUTS
from airsift.models.net.outputs.base import Truth

log = logging.getLogger("airsift")

BATCH_TICKS = 2400
MIXTURE_TICKS = (120, 120, 120, 100, 100, 80, 50, 40, 30, 20)
"""Short mixtures teach the net to work on short clips."""
LAST_RATE = 0.15
"""Of the peak."""
SAVE_EVERY = 100
FIRST_REPORT_S, LONGEST_REPORT_GAP_S = 2, 30


def targets_of(truth: Truth, outputs: Sequence[str]) -> Floats:
    """(ticks, outputs), as the net should score them or their sigmoid. NaN where unknown."""
    columns = [OUTPUTS[name].target(truth) / (OUTPUTS[name].unit or 1) for name in outputs]
    return np.stack(columns, axis=1, dtype=np.float32)


def mixtures(mixer: Mixer, outputs: Sequence[str], batch_ticks: int) -> tuple[Tensor, Tensor]:
    """The net's input, and (mixtures, ticks, outputs) targets."""
    ticks = int(mixer.rng.choice(MIXTURE_TICKS))
    mels, truths = zip(*(mixer.mixture(ticks) for _ in range(batch_ticks // ticks)), strict=True)
    targets = np.stack([targets_of(truth, outputs) for truth in truths])
    return torch.from_numpy(net_input(np.stack(mels))), torch.from_numpy(targets)


def quantities(outputs: Sequence[str]) -> Tensor:
    """(outputs,) True for those that are not log-odds."""
    return torch.tensor([OUTPUTS[name].unit is not None for name in outputs])


def output_loss(scores: Tensor, targets: Tensor, outputs: Sequence[str]) -> Tensor:
    known, targets = ~targets.isnan(), targets.nan_to_num()
    losses = torch.where(
        quantities(outputs),
        smooth_l1_loss(scores, targets, reduction="none", beta=0.3),
        binary_cross_entropy_with_logits(scores, targets, reduction="none"),
    )
    weights = torch.tensor([OUTPUTS[name].weight for name in outputs])
    return (losses * known * weights).sum(dim=-1).mean()


def optimisers_of(
    matrices: Sequence[nn.Parameter], module: nn.Module, rate: float
) -> list[torch.optim.Optimizer]:
    """Muon at `rate` for the inner layers' `matrices`, and AdamW for the rest of `module`."""
    rest = [p for p in module.parameters() if not any(p is matrix for matrix in matrices)]
    return [Muon(matrices, rate), torch.optim.AdamW(rest, lr=3e-3, weight_decay=0.01, fused=True)]


def fit[Module: nn.Module, Batch](
    module: Module,
    optimisers: list[torch.optim.Optimizer],
    draw: Callable[[int, Generator], Batch],
    loss_of: Callable[[Batch], Tensor],
    *,
    steps: int,
    seed: int,
    checkpoint: Path | None = None,
    data_key: object = None,
    drawing_processes: int = 0,
) -> Module:
    """The running average of the weights over the last 400 steps, or fewer in a short run.

    A checkpoint is resumed only by a run with the same seed and `data_key`.
    """
    average = AveragedModel(
        module,
        multi_avg_fn=get_ema_multi_avg_fn(1 - np.clip(7 / steps, 0.0025, 1)),
        use_buffers=True,
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _rate(step, steps))
        for optimiser in optimisers
    ]
    stateful: list[Any] = [module, average, *optimisers, *schedules]
    run = [seed, data_key]
    if checkpoint and checkpoint.exists():
        for part, state in zip(stateful, _saved_states(checkpoint, run), strict=True):
            part.load_state_dict(state)
    remaining: Any = range(schedules[0].last_epoch + 1, steps + 1)

    def batch_of(step: Any) -> Batch:
        return draw(step, np.random.default_rng([seed, step]))

    batches = DataLoader(
        remaining,
        batch_size=None,
        collate_fn=batch_of,
        num_workers=drawing_processes,
        multiprocessing_context="fork" if drawing_processes else None,
    )
    fast_bf16 = torch.cpu._is_avx512_bf16_supported()
    progress = _Progress(remaining)
    for step, batch in zip(remaining, batches, strict=True):
        with torch.autocast("cpu", enabled=fast_bf16):
            loss = loss_of(batch)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(module.parameters(), 2)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        average.update_parameters(module)
        progress.add(step, loss.item())
        if checkpoint and (step % SAVE_EVERY == 0 or step == steps):
            unfinished = checkpoint.with_name(f"{checkpoint.name}.part")
            torch.save((run, [part.state_dict() for part in stateful]), unfinished)
            unfinished.replace(checkpoint)
    assert isinstance(average.module, type(module))
    return average.module


class _Progress:
    """Reports the first step, then soon, then less and less often."""

    def __init__(self, steps: range) -> None:
        self.steps, self.began, self.due_s = steps, time.monotonic(), 0.0
        self.losses: list[float] = []

    def add(self, step: int, loss: float) -> None:
        self.losses.append(loss)
        spent_s, last = time.monotonic() - self.began, self.steps[-1]
        if spent_s >= self.due_s or step == last:
            left_min = spent_s / (step - self.steps[0] + 1) * (last - step) / 60
            mean = np.mean(self.losses)
            log.info("Step %d of %d: loss %.3f, %.1f min left", step, last, mean, left_min)
            self.losses = []
            self.due_s = spent_s + float(np.clip(spent_s, FIRST_REPORT_S, LONGEST_REPORT_GAP_S))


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


def _rate(step: int, steps: int) -> float:
    """A short warm-up, a plateau, and a fall that stops well short of zero.

    The running average settles the weights instead. A net taken to the foot of the fall knows its
    few songs by heart, and takes other rap for talk.
    """
    falling = LAST_RATE + (1 - LAST_RATE) * (1 - step / steps) / 0.3
    return min((step + 1) / min(steps / 15 + 1, 50), 1, falling)
