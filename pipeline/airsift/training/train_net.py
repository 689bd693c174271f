"""`airsift train --kind net`: the split, the pools of clips, and the facts of the run."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from airsift.errors import UsageError
from airsift.inputs.annotations.annotated import Annotated
from airsift.inputs.annotations.groups import held_out_groups
from airsift.labels import Label
from airsift.models.base import Model
from airsift.models.net.augment.pool import KINDS, build_pool, variant_counts
from airsift.models.net.model import Net
from airsift.storage.locations import is_url
from airsift.training.net_clips import SHORTEST_CLIP_S, ClipReader

log = logging.getLogger("airsift")

STEPS_FROM_SCRATCH = 10_000
STEPS_TO_ADAPT = 500
HELD_OUT_SHARE, HELD_OUT_SHARE_TO_ADAPT = 0.08, 0.25
"""Adapting starts from little audio, and the verdict on it decides whether the net is used."""
LEAST_HELD_OUT_GROUPS, LEAST_HELD_OUT_S = 5, 180
"""Errors come in runs and by recording, so less than this gives a figure that is mostly chance."""


def train_net(
    annotated: Sequence[Annotated],
    *,
    start: Model | None = None,
    steps: int | None = None,
    seed: int = 0,
    checkpoint: str | None = None,
    failed: dict[str, str] | None = None,
    workers: int | None = None,
) -> tuple[Net, dict[str, Any]]:
    """A net trained from scratch, or adapted from `start`, and the facts of its training.

    Recordings that cannot be read are left out, and entered in `failed` with the cause.
    """
    if not (find_spec("torch") and find_spec("librosa")):
        raise UsageError(
            "Training a net needs an extra. In airsift's clone: pip install '.[train]'"
        )
    log.info("Loading PyTorch")
    from airsift.models.net import recipes
    from airsift.models.net.augment.singing import with_singing
    from airsift.models.net.validation import clip_error_rate

    if start is not None and type(start) is not Net:
        raise UsageError(
            f"--from takes a net, such as `default`, not a {start.kind} model."
            " With --stored it takes any that is built on a net."
        )
    if steps is None:
        steps = STEPS_TO_ADAPT if start else STEPS_FROM_SCRATCH
    if steps < 1 or seed < 0:
        raise UsageError(f"--steps is 1 or more and --seed 0 or more, not {steps} and {seed}.")

    saved_at = _checkpoint_path(checkpoint) if checkpoint else None

    reader = ClipReader({} if failed is None else failed, workers)
    held = _held_out(annotated, HELD_OUT_SHARE_TO_ADAPT if start else HELD_OUT_SHARE)
    training = [one for one in annotated if one.group not in held]
    validation = [one for one in annotated if one.group in held]
    log.info("Reading %d recordings, and %d to hold out", len(training), len(validation))
    rng, seconds = np.random.default_rng(seed), reader.seconds_by_kind(training)
    _check_contrast(seconds)
    # A short run would never get round to many variants.
    variants = variant_counts(seconds, most=1 + steps // 250)
    clips = reader.clips(training)
    if "made-singing" not in seconds:
        clips = with_singing(clips, seconds["speech"], min(steps // 2, 1000), rng)
    pool = build_pool(clips, variants, min(8 + steps // 20, 200), rng)
    held_seconds = reader.seconds_by_kind(validation)
    held_pool = build_pool(reader.clips(validation), variant_counts(held_seconds, most=1), 0, rng)
    _check_contrast(pool.keys() & KINDS.keys())  # the audio may be shorter than annotated

    net = recipes.train(pool, held_pool, start=start, steps=steps, seed=seed, checkpoint=saved_at)
    facts: dict[str, Any] = {
        "recordings": sum(one.recording not in reader.failed for one in training),
        "hours": {kind: round(total / 3600, 3) for kind, total in sorted(seconds.items())},
        "steps": steps,
        "seed": seed,
        "held_out_groups": len(held),
        "held_out_recordings": sum(one.recording not in reader.failed for one in validation),
        "held_out_seconds": round(sum(held_seconds.values())),
    }
    doubt = too_little_held_out(len(held), sum(held_seconds.values()))
    if not doubt and not {Label.SPEECH, Label.MUSIC} <= {KINDS[k].label for k in held_seconds}:
        doubt = "what was set aside lacks speech or music"
    if doubt:
        return net, facts | {"held_out_too_little": doubt}
    if start:
        facts["held_out_error_rate_before"] = clip_error_rate(start, held_pool)
    return net, facts | {"held_out_error_rate": clip_error_rate(net, held_pool)}


def too_little_held_out(groups: int, seconds: float) -> str | None:
    """Why the held-out audio can give no figure, if it cannot."""
    if groups < LEAST_HELD_OUT_GROUPS or seconds < LEAST_HELD_OUT_S:
        return (
            f"{seconds:.0f} s of {groups} recordings or groups could be set aside, and "
            f"a figure needs {LEAST_HELD_OUT_S} s of {LEAST_HELD_OUT_GROUPS}"
        )
    return None


def _checkpoint_path(checkpoint: str) -> Path:
    path = Path(checkpoint).expanduser()
    if is_url(checkpoint) or not path.parent.is_dir():
        raise UsageError(f"--checkpoint is a file in a local folder that exists, not {checkpoint}.")
    return path


def _check_contrast(kinds: Collection[str]) -> None:
    """Shown one of the two alone, a net would learn to hear it everywhere."""
    for label in (Label.SPEECH, Label.MUSIC):
        if not any(KINDS[kind].label is label for kind in kinds):
            raise UsageError(
                f"The annotations hold no {label.text} of {SHORTEST_CLIP_S} s or more. "
                "A net learns from both speech and music: annotate some of each."
            )


def _held_out(annotated: Sequence[Annotated], share: float) -> set[str]:
    """A group that is much of a named kind, such as most of the songs, is needed for training."""
    by_kind: Counter[str | None] = Counter(one.kind for one in annotated)
    by_group = Counter((one.kind, one.group) for one in annotated)
    needed = {g for (kind, g), count in by_group.items() if kind and count > by_kind[kind] / 10}
    spare = [one for one in annotated if one.group not in needed]
    return held_out_groups(spare, share) or held_out_groups(annotated, share)
