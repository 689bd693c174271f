"""The papers' models on real audio: as shipped, and fitted on half of the radio clips.

python -m tests.benchmarks.papers_accuracy DATA/dev [--splits 5]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import airsift

SPEECH_OR_MUSIC = {"both": "ignore", "noise": "ignore"}
SETS = (
    *("radio-clips", "radio-continuous", "programme", "songs", "folk-songs", "field"),
    *("interviews", "talk-show", "callers", "emotional"),
)
RECIPES = ({"kind": "knn-bn"}, {"kind": "c45"}, {"kind": "c45", "on": "rows"})


def shipped(dev, scratch):
    for model in ("knn-bn", "c45"):
        for name in SETS:
            out, truth = scratch / f"{model}-{name}", dev / name / "truth.csv"
            airsift.label(dev / name, out, model=model, progress=False)
            pure = airsift.evaluate(out, truth, count_as=SPEECH_OR_MUSIC).error_rate
            whole = airsift.evaluate(out, truth).error_rate
            print(f"{model} on {name}: {pure:.2%} of speech and music, {whole:.2%} of all time")


def halves(clips, scratch, splits):
    truth = pd.read_csv(clips / "truth.csv").query("label != 'noise'")
    truth["file"] = [str(clips / file) for file in truth.file]
    for number, recipe in enumerate(RECIPES):
        errors = []
        for seed in range(splits):
            train, test, model, out = (
                scratch / f"{number}-{seed}-{name}" for name in ("a.csv", "b.csv", "model", "out")
            )
            half = truth.groupby("label").sample(frac=0.5, random_state=seed)
            half.to_csv(train, index=False)
            truth.drop(half.index).to_csv(test, index=False)
            airsift.train(train, model, held_out=0, **recipe)
            airsift.label(test, out, model=model, progress=False)
            errors.append(airsift.evaluate(out, test).error_rate)
        print(
            f"{recipe} on the other half, three classes: mean {np.mean(errors):.1%}, "
            f"from {min(errors):.1%} to {max(errors):.1%}",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev", type=Path)
    parser.add_argument("--splits", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        shipped(arguments.dev, Path(folder))
        if arguments.splits:
            halves(arguments.dev.resolve() / "radio-clips", Path(folder), arguments.splits)
