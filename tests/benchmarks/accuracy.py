"""A model's error and calibration on real and on made audio, through `label` and `evaluate`.

python -m tests.benchmarks.accuracy DATA/dev [--model NAME|PATH] [--corpus DATA/corpus]

Exits with status 1 if a target is missed.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

import airsift
from jobs.default_model.split import ONE_GROUP, UNLICENSED, is_held_out

# Each set's `--count-as`. Some of the talk has music behind it, which its labels do not say.
BOTH, SILENCE = {"both": "speech"}, {"silence": "noise"}
RADIO_AND_MUSIC = {"radio-clips": None, "programme": None, "radio-continuous": None}
RADIO_AND_MUSIC |= {"songs": None, "field": None, "interviews": BOTH}
FRESH = {"talk-show": BOTH, "callers": BOTH, "emotional": None}
FRESH |= {"everyday": SILENCE, "vocal-noise": SILENCE, "folk-songs": None}
SETS = RADIO_AND_MUSIC | FRESH
# For `default`, and for `large`.
MOST_ERROR = {
    "radio-clips": (0.015, 0.013),
    "programme": (0.023, 0.023),
    "radio-continuous": (0.01, 0.01),
    "songs": (0.035, 0.025),
    "field": (0.07, 0.05),
    "interviews": (0.02, 0.02),
    "mean of the fresh sets": (0.07, 0.045),
}
MOST_WRONG_SEX = {("interviews",): 0.03, ("talk-show", "callers"): 0.05}
MIX_LEVELS_DB = (-25, -20, -15, -10, -5, 0, 6)
MIXES_PER_LEVEL = 24
LEAST_BOUNDARY_F = 0.94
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
CONFIDENCE_EDGES = (0, 0.3, 0.6, 0.8, 0.95, 0.99, 1)


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *arguments], check=True)


def show(name, figure, target="", met=True):
    print(f"{name:42} {figure:>8}   {target:18} {'' if met else 'MISSED'}".rstrip(), flush=True)
    return met


def scored(folder, out, model, count_as=None):
    airsift.label(folder / "truth.csv", out, model=model, progress=False)
    return airsift.evaluate(out, folder / "truth.csv", count_as=count_as)


def real_sets(dev, scratch, model):
    results = {name: scored(dev / name, scratch / name, model, SETS[name]) for name in SETS}
    errors = {name: result.error_rate for name, result in results.items()}
    errors["mean of the fresh sets"] = np.mean([errors[name] for name in FRESH])
    for name, error in errors.items():
        most = MOST_ERROR.get(name, (1, 1))[model == "large"]
        yield show(name, f"{error:.2%}", f"at most {most:.1%}" * (most < 1), error <= most)
    for name in (name for name in SETS if SETS[name] == BOTH):
        plain = airsift.evaluate(scratch / name, dev / name / "truth.csv").error_rate
        show(f"{name}, with `both` as an error", f"{plain:.2%}")
    f = results["programme"].boundaries.f
    yield show(
        "programme, boundary F", f"{f:.3f}", f"at least {LEAST_BOUNDARY_F}", f >= LEAST_BOUNDARY_F
    )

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


def overlaps(dev, scratch, name, table):
    """Each row of `table` beside each annotation that it overlaps, and for how many seconds."""
    rows = pd.read_parquet(scratch / name / table)
    rows["file"] = rows.recording.str.rpartition("/")[2]
    pairs = rows.merge(pd.read_csv(dev / name / "truth.csv"), on="file", suffixes=("", "_true"))
    seconds = np.minimum(pairs.end_s, pairs.end) - np.maximum(pairs.start_s, pairs.start)
    return pairs.assign(seconds=seconds)[seconds > 0]


def voices(dev, scratch):
    """Of the time that has a voice's tag, the share with the wrong one: the mean of both sexes."""
    for names, most in MOST_WRONG_SEX.items():
        pairs = pd.concat([overlaps(dev, scratch, name, "tags") for name in names])
        pairs = pairs[pairs.tag.str.endswith("_voice") & pairs.sex.notna()]
        pairs["wrong"] = pairs.seconds * (pairs.tag != pairs.sex + "_voice")
        sums = pairs.groupby("sex")[["wrong", "seconds"]].sum()
        shares = sums.wrong / sums.seconds
        name = f"wrong sex, {' and '.join(names)}"
        yield show(name, f"{shares.mean():.1%}", f"at most {most:.0%}", shares.mean() <= most)
        show("  of women's time, of men's", f"{shares.female:.1%}, {shares.male:.1%}")


def events(dev, scratch, model, corpus):
    """Precision and recall by time, among annotated sounds that either are or are not the event."""
    folders = {name: dev / name for name in ("emotional", "everyday", "vocal-noise", "songs")}
    folders |= {
        "callers": dev / "callers",
        "held-out": held_out(corpus, scratch / "held" / "held-out"),
    }
    airsift.label(
        folders["held-out"] / "truth.csv", scratch / "held-out", model=model, progress=False
    )
    truth = pd.concat(pd.read_csv(f / "truth.csv").assign(set=n) for n, f in folders.items())
    tags = pd.concat(
        overlaps(f.parent, scratch, n, "tags").assign(set=n) for n, f in folders.items()
    )
    # What the event is, and which sounds may hold it unannotated.
    for tag, (event, doubtful) in {
        "laughter": ("group in ('laughing', 'laughter')", "group in ('HumVoc', 'crowd')"),
        "applause": ("group == 'applause'", "group in ('HumNonVoc', 'crowd')"),
        "singing": (
            "set == 'songs' or group in ('Song', 'song', 'a-cappella')",
            "group == 'HumVoc'",
        ),
    }.items():
        true_s = truth.query(event).eval("end - start").sum()
        tagged = tags[tags.tag == tag].query(f"not ({doubtful})")
        right_s = tagged.query(event).seconds.sum()
        figure = f"{right_s / max(tagged.seconds.sum(), 1e-9):.0%}, {right_s / true_s:.0%}"
        show(
            f"{tag}: precision, recall",
            figure,
            f"of {true_s:.0f} s, in {truth.eval('end - start').sum():.0f} s",
        )


def held_out(corpus, folder):
    """The corpus's music and noise that the shipped job holds out, grouped by kind."""
    rows = pd.read_csv(corpus / "corpus.csv").query("label != 'speech'")
    rows = rows[rows.group.map(is_held_out) & ~rows.source.isin([UNLICENSED, *ONE_GROUP])]
    folder.mkdir(parents=True)
    for file in rows.file:
        shutil.copy(corpus / file, folder / file.replace("/", "-"))
    rows = rows.assign(file=rows.file.str.replace("/", "-"), group=rows.kind.fillna("noise"))
    rows[["file", "start", "end", "label", "group"]].to_csv(folder / "truth.csv", index=False)
    return folder


def mixes(dev, model):
    """Talk and music of `radio-clips`, mixed at known ratios of their mean power."""
    truth, rng = pd.read_csv(dev / "radio-clips" / "truth.csv"), np.random.default_rng(0)

    def clip(label):
        samples, _ = soundfile.read(
            dev / "radio-clips" / rng.choice(truth.file[truth.label == label])
        )
        return 0.05 * samples[:150_000] / samples[:150_000].std()

    rows = pd.concat(
        airsift.segment(clip("speech") + clip("music") * 10 ** (level_db / 20), model=model)
        .to_pandas()
        .assign(level_db=level_db, seconds=lambda rows: rows.end_s - rows.start_s)
        for level_db in MIX_LEVELS_DB
        for _ in range(MIXES_PER_LEVEL)
    )
    for level_db, label, least in ((-25, "music", 0.85), (6, "speech", 0.8)):
        at = rows[rows.level_db == level_db]
        found = np.average(at.label.isin([label, "both"]), weights=at.seconds)
        name = f"{label} found, music at {level_db:+} dB"
        yield show(name, f"{found:.0%}", f"at least {least:.0%}", found >= least)
    if len(both := rows[rows.music_db.notna() & (rows.level_db >= -20)]):
        error = np.average(abs(both.music_db - both.level_db), weights=both.seconds)
        yield show(
            "music_db from -20 to +6 dB, mean error", f"{error:.1f} dB", "at most 3 dB", error <= 3
        )


def calibration(dev, scratch):
    """How much of the annotated time is right, by the confidence of its segment."""
    parts = (
        overlaps(dev, scratch, name, "segments").replace({"label": SETS[name] or {}})
        for name in SETS
    )
    pairs = pd.concat(parts, ignore_index=True)
    pairs["right"] = pairs.seconds * (pairs.label == pairs.label_true)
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
    parser.add_argument(
        "--corpus", type=lambda folder: Path(folder).resolve(), help="to measure tags"
    )
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        met = [
            *real_sets(given.dev, Path(temporary), given.model),
            *signals(Path(temporary), given.model, given.applause),
            *mixes(given.dev, given.model),
        ]
        if given.corpus:
            met += voices(given.dev, Path(temporary))
            events(given.dev, Path(temporary), given.model, given.corpus)
        calibration(given.dev, Path(temporary))
    sys.exit(not all(met))
