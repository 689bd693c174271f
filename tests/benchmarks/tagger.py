"""Taggers from few examples, and a net adapted from stored tables.

python -m tests.benchmarks.tagger DEV [--model MODEL]
"""

import argparse
import csv
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from sklearn.neighbors import NearestNeighbors

import airsift
from airsift.engine.cluster import Cluster
from airsift.grid import TICKS_PER_S
from airsift.inputs.annotations import read_annotations
from airsift.models.c45.criterion import Options
from airsift.models.c45.grow import fit_tree
from airsift.models.store import load_model
from airsift.models.tagger.fit import linear_discriminant
from airsift.tables.matching import match_recordings
from airsift.tables.reading import open_tables
from airsift.tables.scored import SCORED_TABLES, scored_recordings
from airsift.training.sampling import sample_annotated
from airsift.training.train_tagger import classes_in, train_tagger
from tests.benchmarks.splicing import CLASSES, spliced, truth_of
from tests.support.jobs import put
from tests.support.media import RATE, wav

SEEDS = range(5)
ADAPTED = ("field", "songs", "emotional", "vocal-noise", "radio-clips")


def knn(embeddings, components, weights, neighbours=15):
    search = NearestNeighbors(n_neighbors=neighbours).fit(embeddings.astype(np.float32))
    votes = np.eye(components.max() + 1)[components] * (weights / weights.min())[:, None] ** 0.5

    def log_likelihoods(rows):
        nearest = search.kneighbors(rows.astype(np.float32), return_distance=False)
        return np.log(votes[nearest].sum(axis=1) + 0.3)

    return log_likelihoods


def c45(embeddings, components, _):
    tree = fit_tree(embeddings.T.astype(np.float32), components, components.max() + 1, Options())
    return lambda rows: np.log(tree.counts[tree.leaves_of(rows.T.astype(np.float32))] + 0.3)


LEARNERS = {"linear": linear_discriminant, "kNN": knn, "C4.5": c45}


def table(path, marks):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([("file", "start", "end", "label", "group"), *marks])
    return path


def tags_by_learner(annotations, out, model):
    """By learner and recording: each class's confidence per tick. Only one learner has a file."""
    tables, net = open_tables(out), load_model(model).model
    annotated = read_annotations(annotations, any_class=True)
    classes, named = classes_in(annotated), match_recordings(tables, annotated, skip_absent=False)
    sample = sample_annotated(named, classes, net, tables, Cluster(1), progress=False)
    stored = [
        {name: part.read(tables.out, name) for name in SCORED_TABLES} for part in tables.parts
    ]
    scored = [one for part in stored for one in scored_recordings(part, net.stored_scores)]
    for name, learner in LEARNERS.items():
        tagger = train_tagger(sample, classes, net, tables, learner)[0]
        yield (
            name,
            {
                one.recording: tagger.tags(one.scores, np.zeros(len(one.level_db), np.int8))
                for one in scored
            },
        )


def ten_examples(dev, scratch, model):
    by_learner, by_command, confident = defaultdict(list), [], []
    for seed in SEEDS:
        folder = scratch / f"spliced{seed}"
        examples, programme = spliced(dev, seed)
        marks = [
            (put(folder / f"in/{n}.wav", wav(samples)), "", "", name, f"{name} {group}")
            for n, (name, group, samples) in enumerate(examples)
        ]
        show = put(folder / "in/show.wav", wav(np.concatenate([one for _, one in programme])))
        edges = np.cumsum([0, *(len(one) / RATE for _, one in programme)])
        # Any label will do for the time that has no class.
        spans = [(show, *edges[n : n + 2], c or "noise", "") for n, (c, _) in enumerate(programme)]
        taught, truth = table(folder / "taught.csv", marks), table(folder / "truth.csv", spans)
        airsift.label(folder / "in", folder / "out", model=model, progress=False)
        airsift.train(taught, folder / "tagger", kind="tagger", stored=folder / "out")
        airsift.relabel(folder / "out", folder / "tagged", model=folder / "tagger", progress=False)
        by_command.append(airsift.evaluate(folder / "tagged", truth).tags)
        ticks = np.diff(np.round(edges * TICKS_PER_S).astype(int))
        true = np.repeat([name or "" for name, _ in programme], ticks)
        for learner, tags in tags_by_learner(taught, folder / "out", model):
            found = {name: tags[show][name][: len(true)] for name in CLASSES}
            by_learner[learner].append([f_of(true == c, found[c] > 0) for c in CLASSES])
            if learner == "linear":
                confident += [(found[c][found[c] > 0], true[found[c] > 0] == c) for c in CLASSES]
    for name in CLASSES:
        scores = np.array([[value or 0 for value in tags[name]] for tags in by_command])
        precision, recall, f = scores.mean(axis=0)
        spread = f"{scores[:, 2].min():.2f} to {scores[:, 2].max():.2f}"
        print(f"{name:16} F {f:.2f} ({spread}), precision {precision:.2f}, recall {recall:.2f}")
    for learner, scores in by_learner.items():
        print(f"{learner:16} F", *np.mean(scores, axis=0).round(2))
    confidence, right = map(np.concatenate, zip(*confident, strict=True))
    for low, high in ((0, 0.5), (0.5, 0.8), (0.8, 1.01)):
        if (own := (confidence >= low) & (confidence < high)).any():
            seconds, mean = own.sum() / TICKS_PER_S, confidence[own].mean()
            print(f"confidence {mean:.2f}: {right[own].mean():.0%} of {seconds:.0f} s are right")


def f_of(true, found):
    return 2 * (true & found).sum() / (true.sum() + found.sum())


def vocal_sorts(dev, scratch, model):
    """A clip is right if its own sort is the tag that covers most of it."""
    folder, out = dev / "vocal-noise", scratch / "vocal"
    clips, right = truth_of(folder), defaultdict(list)
    airsift.label(folder, out, model=model, progress=False)
    for half in (0, 1):
        marks = [(folder / c["file"], c["start"], c["end"], c["group"], "") for c in clips[half::2]]
        for learner, tags in tags_by_learner(table(scratch / "sorts.csv", marks), out, model):
            for clip in clips[1 - half :: 2]:
                found = tags[str(folder / clip["file"])]
                ticks = Counter({sort: (found[sort] > 0).sum() for *_, sort, _ in marks})
                right[learner].append([s for s, _ in (+ticks).most_common(1)] == [clip["group"]])
    print("16 sorts, clips right:", *(f"{name} {np.mean(r):.0%}" for name, r in right.items()))


def adapted(dev, scratch, model):
    """Half of each set's recordings are corrected, and the other half are scored."""
    halves, out = ([], []), scratch / "sets"
    for name in ADAPTED:
        files = sorted({row["file"] for row in truth_of(dev / name)})
        for row in truth_of(dev / name):
            mark = (dev / name / row["file"], row["start"], row["end"], row["label"], "")
            halves[files.index(row["file"]) % 2].append(mark)
    airsift.label([dev / name for name in ADAPTED], out, model=model, progress=False)

    def errors(tables):
        for name in ADAPTED:
            truth = table(scratch / "test.csv", [m for m in halves[1] if m[0].parent.name == name])
            error = airsift.evaluate(tables, truth, count_as={"silence": "noise"}).error_rate
            yield f"{name} {error:.1%}"

    print("not adapted:", *errors(out))
    for taught in (ADAPTED[:1], ADAPTED):
        marks, new = (
            [m for m in halves[0] if m[0].parent.name in taught],
            scratch / f"{len(taught)}",
        )
        airsift.train(table(scratch / "a.csv", marks), f"{new}.airsift", from_=model, stored=out)
        airsift.relabel(out, new, model=f"{new}.airsift", progress=False)
        print(f"adapted to {', '.join(taught)}:", *errors(new))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("dev", type=lambda text: Path(text).resolve())
    parser.add_argument("--model", default="default")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for measure in (ten_examples, vocal_sorts, adapted):
            measure(options.dev, Path(scratch).resolve(), options.model)
