"""Mixtures with YAMNet's answers, kept on disk in shards of `SHARD_MIXTURES`."""

import time
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.special import expit

from airsift.features.frames import MEL_BANDS, frames_of
from airsift.grid import LONG_FRAMES_PER_S, TICKS_PER_S
from airsift.models.net.augment import effects
from airsift.models.net.fit import targets_of
from airsift.models.net.outputs import OUTPUTS
from jobs.default_model.waveforms import WaveformMixer
from jobs.default_model.yamnet import CLASSES, MUSIC, SPEECH, Yamnet

SECONDS = 6
SHARD_MIXTURES = 1200
SURE_LOG_ODDS = 2.5
"""Beyond these, YAMNet's answer stands as the label of an unlabelled sound."""

_RECORD = np.dtype(
    [
        ("log_mel", np.uint8, (SECONDS * LONG_FRAMES_PER_S, MEL_BANDS)),
        ("teacher", np.int8, (SECONDS, CLASSES)),
        ("targets", np.float16, (SECONDS, len(OUTPUTS))),
    ]
)
_MEL_STEP, _TEACHER_STEP = 0.08, 0.2  # in nepers, and in log-odds
_POWER_OF_BYTE = np.exp((np.arange(256) - 255) * _MEL_STEP).astype(np.float32)


def make_shards(mixer: WaveformMixer, yamnet: Path, folder: Path, shards: int, seed: int) -> None:
    teacher = Yamnet(yamnet)
    folder.mkdir(exist_ok=True)
    for index in range(shards):
        if not (path := folder / f"{index}.npy").exists():
            _make_shard(mixer, teacher, path, np.random.default_rng([seed, index, 1]))


def _make_shard(mixer: WaveformMixer, yamnet: Yamnet, path: Path, rng: Generator) -> None:
    records = np.zeros(SHARD_MIXTURES, _RECORD)
    for record in records:
        samples, truth, is_labelled = mixer.mixture(SECONDS, rng)
        log_mel, teacher = np.log(frames_of(samples).mel + 1e-20), yamnet(samples)
        record["log_mel"] = np.maximum((log_mel - log_mel.max()) / _MEL_STEP + 255.5, 0)
        record["teacher"] = np.clip(np.round(teacher / _TEACHER_STEP), -127, 127)
        record["targets"] = targets_of(truth, list(OUTPUTS))[::TICKS_PER_S]
        if not is_labelled:
            heard = teacher[:, [SPEECH, MUSIC]].mean(axis=0)
            record["targets"] = np.nan
            record["targets"][:, :2] = np.where(abs(heard) > SURE_LOG_ODDS, expit(heard), np.nan)
        record["targets"][:, 2:4] = np.nan  # mixtures are joined at random
    np.save(unfinished := path.with_suffix(".part.npy"), records)
    unfinished.rename(path)


class TeacherSet:
    """Another process makes the shards while the net trains on those before them."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.shards = folder, []

    def grow_to(self, shards: int) -> None:
        while len(self.shards) < shards:
            path = self.folder / f"{len(self.shards)}.npy"
            while not path.exists():
                time.sleep(1)
            self.shards.append(np.asarray(np.load(path, "r")))

    def draw(self, count: int, seconds: int, rng: Generator) -> tuple[np.ndarray, ...]:
        """Mel power, targets per tick and the teacher's log-odds per second, of `count` clips."""
        mels, targets, teachers = [], [], []
        for _ in range(count):
            for length in np.diff([*range(0, seconds, SECONDS), seconds]):
                record = self.shards[rng.integers(len(self.shards))][rng.integers(SHARD_MIXTURES)]
                first = rng.integers(SECONDS - length + 1)
                span = slice(first, first + length)
                mel = record["log_mel"].reshape(SECONDS, -1, MEL_BANDS)[span].reshape(-1, MEL_BANDS)
                mel = effects.equalised(_POWER_OF_BYTE.take(mel), rng.uniform(0, 3), rng)
                mels.append(effects.levelled(mel))
                targets.append(record["targets"][span])
                teachers.append(record["teacher"][span])
        by_tick = np.concatenate(targets, dtype=np.float32).repeat(TICKS_PER_S, axis=0)
        return (
            np.concatenate(mels).reshape(count, -1, MEL_BANDS),
            by_tick.reshape(count, seconds * TICKS_PER_S, -1),
            np.concatenate(teachers).reshape(count, seconds, -1) * np.float32(_TEACHER_STEP),
        )
