"""Every command and function, from the shell and from Python, on 1 and on 10 hours."""

import io
import tempfile
import time

import airsift
from tests.benchmarks.measure import cost, table
from tests.support.jobs import AIRSIFT, put, rows


def commands(inputs, _):
    title = "Every command: wall seconds from the shell (from Python), and MiB"
    row = table(title, "command", "1 h", "MiB", "10 h", "MiB")
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (_timed(inputs.copies(n, seconds=600), f"{scratch}/{n}") for n in (6, 60))
    for name in small:
        row(name, *small[name], *large[name])


def _calls(folder, scratch):
    """By name: the arguments, the options and the ending of the output. Earlier ones feed later."""
    out, truth, marks = (f"{scratch}/{name}" for name in ("label-p", "truth.csv", "marks.csv"))
    yield "label", [folder], {}, ""
    for path, names in ((truth, {}), (marks, {"both": "advert"})):
        spans = (
            f"{r['recording']},{r['start_s']},{r['end_s']},{names.get(r['label'], r['label'])}"
            for r in rows(out, "segments")
            if r["label"] != "noise"  # too little of it to learn from
        )
        put(path, "\n".join(["file,start,end,label", *spans]).encode())
    yield "label --dry-run", [folder], {"dry_run": True}, ""
    yield "status", [out], {}, None
    yield "status --check", [out], {"check": True}, None
    yield "query", [out, "FROM shares_by_month"], {}, None
    yield "query music_cues", [out, "FROM music_cues"], {}, None
    yield "export audacity", [out], {"format": "audacity"}, ""
    yield "export flac", [out], {"format": "flac", "speech_spans": True}, ""
    yield "report", [out], {}, ".html"
    yield "evaluate", [out, truth], {}, None
    yield "train tagger", [marks], {"kind": "tagger", "stored": out}, ""
    yield "train --from --stored", [truth], {"from_": "default", "stored": out}, ""
    yield "train knn-bn", [truth], {"kind": "knn-bn"}, ""
    yield "train c45", [truth], {"kind": "c45"}, ""
    yield "describe", [f"{scratch}/train c45-p"], {}, None
    yield "relabel", [out], {"model": f"{scratch}/train tagger-p"}, ""
    yield "forget --gone", [out], {"gone": True}, None


def _timed(folder, scratch):
    results = {}
    for name, arguments, options, ending in _calls(folder, scratch):
        command, words = name.split()[0], []
        shell, python = (
            [f"{scratch}/{name}-{side}{ending}"] * (ending is not None) for side in "sp"
        )
        for key, value in options.items():
            words += [f"--{key.rstrip('_').replace('_', '-')}", *[value] * (value is not True)]
        spent = cost([*AIRSIFT, command, *arguments, *words, *(["-o", *shell] if shell else [])])
        python_s = _seconds(getattr(airsift, command), *arguments, *python, **options)
        results[name] = f"{spent.wall_s:.1f} ({python_s:.1f})", round(spent.peak_mib)

    def draw(path):
        airsift.plot(path, out=f"{scratch}/label-p").savefig(io.BytesIO())

    paths = sorted(folder.glob("*/*.mp3"))
    results["segment"] = f"({sum(_seconds(airsift.segment, path) for path in paths):.1f})", ""
    return results | {"plot, of one file": (f"({_seconds(draw, paths[0]):.1f})", "")}


def _seconds(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started
