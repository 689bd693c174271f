"""`airsift train --kind net`: annotated recordings to clips, and clips to a `Net`."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from airsift.audio.track import Track
from airsift.audio.shards import Shard, ShardReader
from airsift.errors import RecordingError, UsageError
from airsift.features.frames import Floats
from airsift.grid import SAMPLE_RATE
from airsift.labels import Label
from airsift.models.base import Model
from airsift.models.net import Net
from airsift.models.net_training.bank import Clip, build_bank, kind_of, variant_counts
from airsift.spans import Spans
from airsift.tables.annotations.annotated import Annotated
from airsift.tables.annotations.groups import held_out_groups
from airsift.tables.storage import cause_of, is_store_error, locate, without_secrets

log = logging.getLogger("airsift")

STEPS_FROM_SCRATCH = 10_000
STEPS_TO_ADAPT = 1_000
HELD_OUT_SHARE = 0.08
LONGEST_CLIP_S = 60
SHORTEST_CLIP_S = 0.5


def train_net(
    annotated: Sequence[Annotated],
    *,
    start: Model | None = None,
    steps: int | None = None,
    seed: int = 0,
    checkpoint: str | None = None,
) -> tuple[Net, dict[str, Any]]:
    """A net trained from scratch, or adapted from `start`, and the facts of its training."""
    if not (find_spec("torch") and find_spec("onnx")):
        raise UsageError("Training a net needs an extra: pip install 'airsift[train]'.")
    from airsift.models.net_training import recipes

    if start is not None and not isinstance(start, Net):
        raise UsageError(f"--from takes a net, such as `default`, not a {start.kind} model.")
    if steps is None:
        steps = STEPS_TO_ADAPT if start else STEPS_FROM_SCRATCH
    if steps < 1 or seed < 0:
        raise UsageError(f"--steps is 1 or more and --seed 0 or more, not {steps} and {seed}.")

    held = _held_out(annotated)
    training = [one for one in annotated if one.group not in held]
    validation = [one for one in annotated if one.group in held]
    log.info("Reading %d recordings, and %d to hold out", len(training), len(validation))
    rng, seconds = np.random.default_rng(seed), _seconds_by_kind(training)
    # A short run would never get round to many variants.
    variants = variant_counts(seconds, most=1 + steps // 250)
    bank = build_bank(_clips(training), variants, min(8 + steps // 20, 200), rng)
    variants = variant_counts(_seconds_by_kind(validation), most=1)
    held_bank = build_bank(_clips(validation), variants, 20, rng)

    net, figures = recipes.train(
        bank,
        held_bank,
        start=start,
        steps=steps,
        seed=seed,
        checkpoint=Path(checkpoint) if checkpoint else None,
    )
    facts = {
        "recordings": len(training),
        "hours": {kind: round(total / 3600, 3) for kind, total in sorted(seconds.items())},
        "steps": steps,
        "seed": seed,
        "held_out_groups": len(held),
        "held_out_recordings": len(validation),
    }
    return net, facts | figures


def _held_out(annotated: Sequence[Annotated]) -> set[str]:
    """A group that is much of a named kind, such as most of the songs, is needed for training."""
    by_kind: Counter[str | None] = Counter(one.kind for one in annotated)
    by_group = Counter((one.kind, one.group) for one in annotated)
    needed = {g for (kind, g), count in by_group.items() if kind and count > by_kind[kind] / 10}
    spare = [one for one in annotated if one.group not in needed]
    return held_out_groups(spare, HELD_OUT_SHARE) or held_out_groups(annotated, HELD_OUT_SHARE)


def _seconds_by_kind(annotated: Sequence[Annotated]) -> dict[str, float]:
    seconds: dict[str, float] = {}
    for one in annotated:
        spans = one.spans
        if np.isinf(spans.ends).any():
            with _opened(one) as track:
                spans = spans.until(track.length.expected_s or spans.starts[-1] + LONGEST_CLIP_S)
        for begin, end, label in _teachable(spans):
            kind = kind_of(label, one.kind)
            seconds[kind] = seconds.get(kind, 0) + end - begin
    return seconds


def _teachable(spans: Spans) -> Iterator[tuple[float, float, Label]]:
    for begin, end, label in zip(*(column.tolist() for column in spans), strict=True):
        if label <= Label.SILENCE and end - begin >= SHORTEST_CLIP_S:
            yield begin, end, Label(label)


def _clips(annotated: Sequence[Annotated]) -> Iterator[Clip]:
    for one in annotated:
        with _opened(one) as track:
            for samples, label in _cut(ShardReader(track, Shard()).samples(), one.spans):
                yield Clip(samples, kind_of(label, one.kind), one.group)


def _cut(blocks: Iterator[Floats], spans: Spans) -> Iterator[tuple[Floats, Label]]:
    """The spans' samples, a minute at most at a time, in one pass over the recording."""
    held, held_from = np.empty(0, np.float32), 0
    for begin, end, label in _teachable(spans):
        first = round(begin * SAMPLE_RATE)
        while first < end * SAMPLE_RATE - 1:
            last = round(min(end * SAMPLE_RATE, first + LONGEST_CLIP_S * SAMPLE_RATE))
            while held_from + len(held) < last and (block := next(blocks, None)) is not None:
                unwanted = min(first - held_from, len(held))
                held, held_from = np.concatenate([held[unwanted:], block]), held_from + unwanted
            samples = held[first - held_from : last - held_from]
            if len(samples) < SHORTEST_CLIP_S * SAMPLE_RATE:
                break
            if samples.any():  # lost packets and digital silence teach nothing
                yield samples, label
            first = last


@contextmanager
def _opened(one: Annotated) -> Iterator[Track]:
    fs, path = locate(one.recording)
    try:
        suffix = PurePosixPath(path).suffix
        with fs.open(path, "rb") as file, Track(file, suffix=suffix, number=0) as track:
            yield track
    except Exception as error:
        if not (isinstance(error, RecordingError) or is_store_error(error)):
            raise
        name = without_secrets(one.recording)
        raise UsageError(f"{one.where}: {name} cannot be read: {cause_of(error)}.") from None
