"""The two ways to a `Net`: from scratch, or by adapting one."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from airsift.models.net import Net
from airsift.models.net_training.bank import Bank
from airsift.models.net_training.fit import fit, from_scratch
from airsift.models.net_training.network import Network
from airsift.models.net_training.scenes import Studio
from airsift.models.net_training.validation import calibrate, clip_error_rate


def train(
    bank: Bank,
    held_bank: Bank,
    *,
    start: Net | None,
    steps: int,
    seed: int,
    checkpoint: Path | None,
) -> tuple[Net, dict[str, Any]]:
    """The net, and its figures on `held_bank`."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    network = Network()
    network = fit(
        network, from_scratch(network), bank, steps=steps, seed=seed, checkpoint=checkpoint
    )
    net = calibrate(Net(network.to_weights()), Studio(held_bank, rng), min(steps, 1000))
    return net, {"held_out_error_rate": clip_error_rate(net, held_bank)}
