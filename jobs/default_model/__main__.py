"""Makes the shipped `default` and `large` models. See docs/model-card.md for what it needs.

    python -m jobs.default_model CORPUS.csv YAMNET.tflite FOLDER [--licensed-only]

It keeps each stage's work in FOLDER, and resumes from there.
"""

import logging
import multiprocessing
import sys
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import torch

from airsift.features.frames import frames_of
from airsift.models.file import SHIPPED_FOLDER
from airsift.models.net.augment.pool import KINDS, Clip, ClipPool, build_pool
from airsift.models.net.large import Large
from airsift.models.net.model import Net
from airsift.models.net.recipes import with_ranges
from airsift.models.net.validation import calibrate
from airsift.models.net.viterbi import Calibration
from airsift.models.store import save_model
from jobs.default_model import distil, head
from jobs.default_model.clips import load_clips, seconds_by_kind
from jobs.default_model.corpus import unlicensed_songs
from jobs.default_model.gather import gather
from jobs.default_model.teacher_set import TeacherSet, make_shards
from jobs.default_model.waveforms import WaveformMixer
from jobs.default_model.yamnet import Yamnet

SEED = 1
STEPS = 16_000
UNLICENSED_FROM_STEP = 11_200
"""The songs that state no licence join late, so a run without them shares every earlier step."""
PRIOR_LOG_ODDS, SINGING_DISCOUNT = (1.5, 0.4), 2.4
CALIBRATION_RECORDINGS = 250
SHARPENING = 1.5
"""Of the calibration's log-odds: the mixtures that it is fitted on are harder than real audio."""
VARIANTS = {"speech": 1.5, "instrumental": 1, "song": 6, "a-cappella": 2.4, "rap": 1}
VARIANTS |= {"made-singing": 0.9, "noise": 1.3, "vocal": 1.6, "laughter": 2.5, "applause": 4}
VARIANTS |= {"crowd": 4}
"""How many times each clip of a kind is in the pool: once as it is, and then varied."""


def pool_of(clips: list[Clip]) -> ClipPool:
    labelled = (c._replace(samples=c.samples.astype(np.float32)) for c in clips if c.kind in KINDS)
    return build_pool(labelled, VARIANTS, 60, np.random.default_rng(SEED))


def encoded_set(clips: list[Clip], folder: Path) -> np.ndarray:
    return head.encoded_set(
        WaveformMixer(clips, head.SHARES), folder / "encoded", head.SHARDS, SEED
    )


def calibrated(net: Net, clips: list[Clip]) -> Net:
    """On recordings of one to three mixtures of held-out clips."""
    mixer, rng, scored = WaveformMixer(clips, head.SHARES), np.random.default_rng(SEED), []
    for _ in range(CALIBRATION_RECORDINGS):
        parts = [mixer.mixture(int(s), rng) for s in rng.integers(2, 12, rng.choice([1, 1, 2, 3]))]
        samples = np.concatenate([part.samples / (part.samples.std() + 1e-9) for part in parts])
        labels = np.concatenate([part.truth.labels for part in parts])
        scored.append((net.score(frames_of(samples)), labels))
    net = calibrate(net, scored)
    speech, music = (
        Calibration(*(round(SHARPENING * weight, 3) for weight in astuple(fitted)))
        for fitted in (net.speech_calibration, net.music_calibration)
    )
    return replace(net, speech_calibration=speech, music_calibration=music)


def main(corpus: Path, yamnet: Path, folder: Path, licensed_only: bool) -> None:
    training, held_out = load_clips(gather(corpus, Yamnet(yamnet), folder))
    unlicensed = [] if licensed_only else unlicensed_songs(corpus)
    fork = multiprocessing.get_context("fork")
    shards = (WaveformMixer(training), yamnet, folder / "teacher", distil.shards_by(STEPS), SEED)
    teachers = [
        fork.Process(target=make_shards, args=shards, daemon=True),
        fork.Process(target=encoded_set, args=(training + unlicensed, folder), daemon=True),
    ]
    for process in teachers:
        process.start()
    pool = late_pool = pool_of(training)
    if unlicensed:
        songs = [clip for clip in training if clip.kind == "song"] + unlicensed
        late_pool = pool | {"song": pool_of(songs)["song"]}
    net = distil.distil(
        lambda step: late_pool if step > UNLICENSED_FROM_STEP else pool,
        TeacherSet(folder / "teacher"),
        steps=STEPS,
        seed=SEED,
        checkpoint=folder / "checkpoint.pt",
    )
    for process in teachers:
        process.join()
    net = replace(
        with_ranges(net, pool, SEED),
        prior_log_odds=PRIOR_LOG_ODDS,
        singing_discount=SINGING_DISCOUNT,
    )
    encoded = encoded_set(training + unlicensed, folder)
    large = Large(**vars(net), head=head.train_head(encoded, SEED))
    hours = {kind: round(total / 3600, 2) for kind, total in seconds_by_kind(training).items()}
    facts = {"licensed_only": licensed_only, "hours": hours, "steps": STEPS, "seed": SEED}
    for name, model in {"default": net, "large": large}.items():
        save_model(
            calibrated(model, held_out), SHIPPED_FOLDER / f"{name}.airsift", trained_on=facts
        )


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    torch.set_num_threads(1)
    main(*map(Path, sys.argv[1:4]), licensed_only="--licensed-only" in sys.argv)
