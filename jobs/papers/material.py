"""The audio of the experiments, as the pipeline measures it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

import airsift
from airsift.analysis.extract import ShardResult, extract_features
from airsift.audio.shards import Shard
from airsift.grid import SAMPLE_RATE
from airsift.inputs.annotations import read_annotations
from airsift.labels import Label
from airsift.spans import Spans
from airsift.training.supervision import AnnotatedFeatures, Supervision, frames_by_tick
from jobs.papers import effects
from jobs.papers.air import Clip, aired_clips, samples_of

DEMO = Path(airsift.__file__).parent / "demo" / "demo.csv"


class Recording(NamedTuple):
    extracted: AnnotatedFeatures
    group: str
    fold: int = 0
    tags: frozenset[str] = frozenset()


class Material(NamedTuple):
    corpus: list[Recording]
    """Clips of one label each: the first paper's D1."""
    radio_clips: list[Recording]
    broadcasts: dict[str, list[Recording]]
    """Never fitted on: the first paper's D2."""


def real_material(data):
    """`data` holds corpus/corpus.csv, and dev/ with its sets of real radio."""
    sets = ("radio-clips", "radio-continuous", "programme")
    broadcasts = {name: _annotated(Path(data, "dev", name, "truth.csv")) for name in sets}
    corpus = [recording_of(clip) for clip in aired_clips(Path(data, "corpus", "corpus.csv"))]
    return Material(corpus, broadcasts["radio-clips"], broadcasts)


def stand_in_material():
    """Only shows that the code runs: every clip is made from the same minute of the demo."""
    corpus = [recording_of(clip) for clip in stand_in_clips(copies=15, seconds=16)]
    return Material(corpus, corpus[:36], {"demo": _annotated(DEMO)})


def stand_in_clips(*, copies, seconds):
    (demo,) = read_annotations(DEMO)
    samples, rng = samples_of(demo.recording), np.random.default_rng(0)
    sample_labels = demo.spans.label_at(np.arange(len(samples)) / SAMPLE_RATE)
    for copy in range(copies):
        for label in (Label.SPEECH, Label.MUSIC, Label.BOTH):
            own = np.roll(samples[sample_labels == label], rng.integers(len(samples)))
            clip = effects.aired(effects.excerpt(own, seconds * SAMPLE_RATE, rng), rng)
            yield Clip(clip, label, f"{label.text}-{copy}")


def _annotated(table):
    return [_extracted(samples_of(a.recording), a.spans, a.group) for a in read_annotations(table)]


def recording_of(clip):
    whole = _extracted(clip.samples, Spans.of([0], [np.inf], [clip.label]), clip.group)
    return whole._replace(fold=clip.fold, tags=clip.tags)


def _extracted(samples, spans, group):
    features = extract_features([samples.astype(np.float32)], Shard(), frames_by_tick)
    result = ShardResult(None, features, len(samples) / SAMPLE_RATE, [], None, None)
    return Recording(
        AnnotatedFeatures.of(Supervision(spans, False, 0, spreads=False), result), group
    )
