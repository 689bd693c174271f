"""A model's error and calibration on real and on made audio, through `label` and `evaluate`.

python -m tests.benchmarks.accuracy ../shared/dev [--model NAME|PATH]

Exits with status 1 if a target is missed.
"""

import argparse
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import airsift

MOST_ERROR = {
    "radio-clips": 0.02,
    "programme": 0.04,
    "radio-continuous": 0.01,
    "songs": 0.03,
    "interviews": 0.02,
    "field": 0.06,
}
LEAST_BOUNDARY_F = 0.85
MOST_WORSENING = 0.02
# Suffix, and ffmpeg's options.
DEGRADATIONS = {
    "at -30 dB": ("wav", "-af volume=-30dB"),
    "through a telephone band": ("wav", "-af highpass=300,highpass=300,lowpass=3400 -ar 8000"),
    "as 32 kb/s MP3": ("mp3", "-b:a 32k"),
}
# ffmpeg's own generators, which the net was not trained on.
SIGNALS = {
    "line-up tone": ("noise", "aevalsrc=0.126*sin(2*PI*1000*t)"),
    "440 Hz tone": ("noise", "aevalsrc=0.5*sin(2*PI*440*t)"),
    "50 Hz hum": ("noise", "aevalsrc=0.1*sin(2*PI*50*t)+0.04*sin(2*PI*150*t)+0.02*sin(2*PI*250*t)"),
    "60 Hz buzz": ("noise", "aevalsrc='0.1*(mod(60*t,1)-0.5)'"),
    "white static": ("noise", "anoisesrc=c=white:a=0.2:seed=1"),
    "pink static": ("noise", "anoisesrc=c=pink:a=0.2:seed=1"),
    "crackle": ("noise", "aevalsrc='0.02*(random(0)-0.5)+0.5*lt(random(0),0.0005)'"),
    "digital silence": ("silence", "anullsrc"),
    "room tone": ("silence", "anoisesrc=c=brown:a=0.003:seed=1"),
}
# A real audience, from Debian's libreoffice-common.
APPLAUSE = Path("/usr/lib/libreoffice/share/gallery/sounds/applause.wav")
CONFIDENCE_EDGES = (0, 0.6, 0.7, 0.8, 0.85, 0.95, 0.99, 1)


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *arguments], check=True)


def show(name, figure, target, met):
    print(f"{name:42} {figure:>8}   {target:18} {'' if met else 'MISSED'}".rstrip(), flush=True)
    return met


def scored(folder, out, model):
    airsift.label(folder / "truth.csv", out, model=model, progress=False)
    # Some interviews have music behind them.
    count_as = {"both": "speech"} if folder.name == "interviews" else None
    return airsift.evaluate(out, folder / "truth.csv", count_as=count_as)


def real_sets(dev, scratch, model):
    results = {name: scored(dev / name, scratch / name, model) for name in MOST_ERROR}
    for name, most in MOST_ERROR.items():
        error = results[name].error_rate
        yield show(name, f"{error:.2%}", f"at most {most:.0%}", error <= most)
    f = results["programme"].boundaries.f
    yield show("programme, boundary F", f"{f:.3f}", "at least 0.85", f >= LEAST_BOUNDARY_F)

    most = results["radio-clips"].error_rate + MOST_WORSENING
    for number, (name, (suffix, options)) in enumerate(DEGRADATIONS.items()):
        folder = degraded(dev / "radio-clips", scratch / f"degraded-{number}", suffix, options)
        error = scored(folder, scratch / f"out-{number}", model).error_rate
        yield show(f"radio-clips {name}", f"{error:.2%}", f"at most {most:.2%}", error <= most)


def degraded(clean, folder, suffix, options):
    folder.mkdir()
    truth = pd.read_csv(clean / "truth.csv")

    def convert(file):
        ffmpeg("-i", clean / file, *options.split(), folder / f"{file}.{suffix}")

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(convert, truth.file.unique()))
    truth.assign(file=truth.file + f".{suffix}").to_csv(folder / "truth.csv", index=False)
    return folder


def signals(scratch, model, applause):
    files = {}
    for name, (label, source) in SIGNALS.items():
        ffmpeg("-f", "lavfi", "-i", source, "-t", "30", scratch / f"{name}.wav")
        files[name] = label, scratch / f"{name}.wav"
    if applause.exists():
        files["applause"] = "noise", applause
    else:
        print(f"applause: not measured, as there is no {applause}")
    for name, (label, file) in files.items():
        segments = airsift.segment(file, model=model).to_pandas()
        seconds = (segments.end_s - segments.start_s).groupby(segments.label).sum()
        share = seconds.get(label, 0) / seconds.sum()
        yield show(name, f"{share:.0%}", label, set(seconds.index) <= {label, "silence"} and share)


def calibration(dev, scratch):
    """How much of the annotated time is right, by the confidence of its segment."""
    parts = []
    for name in MOST_ERROR:
        segments = pd.read_parquet(scratch / name / "segments")
        segments["file"] = segments.recording.str.rpartition("/")[2]
        pairs = segments.merge(pd.read_csv(dev / name / "truth.csv"), on="file")
        if name == "interviews":
            pairs["label_x"] = pairs.label_x.replace("both", "speech")
        overlap = np.minimum(pairs.end_s, pairs.end) - np.maximum(pairs.start_s, pairs.start)
        parts.append(pairs.assign(seconds=overlap)[overlap > 0])
    pairs = pd.concat(parts, ignore_index=True)
    pairs["right"] = pairs.seconds * (pairs.label_x == pairs.label_y)
    pairs["claimed"] = pairs.seconds * pairs.confidence
    bins = pd.cut(pairs.confidence, CONFIDENCE_EDGES, include_lowest=True)
    sums = pairs.groupby(bins, observed=True)[["seconds", "claimed", "right"]].sum()
    print(f"\n{'confidence':16} {'seconds':>8} {'mean':>6} {'right':>6}")
    for span, (seconds, claimed, right) in sums.iterrows():
        edges = f"{max(span.left, 0):.2f} to {span.right:.2f}"
        print(f"{edges:16} {seconds:8.0f} {claimed / seconds:6.3f} {right / seconds:6.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev", type=lambda folder: Path(folder).resolve())
    parser.add_argument("--model", default="default")
    parser.add_argument("--applause", type=Path, default=APPLAUSE, help="a recording of applause")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        met = [
            *real_sets(given.dev, Path(temporary), given.model),
            *signals(Path(temporary), given.model, given.applause),
        ]
        calibration(given.dev, Path(temporary))
    sys.exit(not all(met))
