"""Where `--speech-spans` cuts long talk, judged by silero-vad and by Whisper.

pip install silero-vad transformers
python -m tests.benchmarks.pauses OUT [--recording GLOB] [--whisper-cuts 10]
"""

import argparse
import re
import tempfile
from difflib import SequenceMatcher
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from silero_vad import get_speech_timestamps, load_silero_vad
from transformers import pipeline

import airsift
from tests.support.media import RATE, decoded

CONTEXT_S = 4
LONGEST_S = 30
VERDICTS = {True: "kept", False: "changed", None: "unknown"}


def spans(out, recording, max_seconds):
    with tempfile.TemporaryDirectory() as folder:
        options = {"recording": recording, "speech_spans": True, "max_seconds": max_seconds}
        [name] = airsift.export(out, folder, format="audacity", **options)
        lines = Path(folder, name).read_text().splitlines()
    return [tuple(map(float, line.split("\t")[:2])) for line in lines]


def cuts_of(out, recording):
    """In the stretches of talk that are too long: airsift's cuts, and those of equal parts."""
    stretches = spans(out, recording, 1e8)
    ours = [a[1] for a, b in pairwise(spans(out, recording, LONGEST_S)) if a[1] == b[0]]
    equal = [np.linspace(a, b, int(np.ceil((b - a) / LONGEST_S)) + 1)[1:-1] for a, b in stretches]
    return {"equal parts": [cut for cuts in equal for cut in cuts], "at pauses": ours}


def keeps_its_words(whisper, samples, cut_s):
    """Whether the words on both sides of the cut stand side by side in the uncut audio too.

    None if Whisper skips much of the uncut audio, as it sometimes does.
    """
    start, cut, end = (max(round((cut_s + s) * RATE), 0) for s in (-CONTEXT_S, 0, CONTEXT_S))
    left, right, whole = (
        re.findall(r"[\w']+", whisper(samples[a:b].copy())["text"].lower())
        for a, b in ((start, cut), (cut, end), (start, end))
    )
    runs = SequenceMatcher(None, left + right, whole, autojunk=False).get_matching_blocks()
    is_kept = any(first < len(left) < first + size for first, _, size in runs)
    is_kept = None if len(whole) < 0.7 * len(left + right) else is_kept
    print(f"  {cut_s:7.1f} s {VERDICTS[is_kept]:7}", *left[-5:], "|", *right[:5])
    print(" " * 11, "uncut  ", *whole)
    return is_kept


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out")
    parser.add_argument("--recording", default="*")
    parser.add_argument("--whisper-cuts", type=int, default=10, help="of each kind, evenly spread")
    options = parser.parse_args()
    sql = "SELECT recording FROM recordings WHERE recording GLOB ? AND speech_s > 0 ORDER BY 1"
    names = airsift.query(options.out, sql, parameters=[f"*{options.recording}"])[0].to_pylist()
    vad, found = load_silero_vad(onnx=True), {}
    for name in names:
        samples = decoded(Path(name).read_bytes()).samples
        talk = get_speech_timestamps(torch.from_numpy(samples), vad)
        for kind, cuts in cuts_of(options.out, name).items():
            inside = [any(one["start"] < cut * RATE < one["end"] for one in talk) for cut in cuts]
            found.setdefault(kind, []).extend(zip([samples] * len(cuts), cuts, inside, strict=True))
    for kind, cuts in found.items():
        print(f"{kind}: {sum(inside for *_, inside in cuts)} of {len(cuts)} cuts inside speech")
    if options.whisper_cuts:
        settings = {"language": "en", "num_beams": 1, "max_length": 80}
        whisper = pipeline(
            model="openai/whisper-tiny",
            return_timestamps=True,
            generate_kwargs=settings,
        )
        for kind, cuts in found.items():
            some = np.unique(
                np.linspace(0, len(cuts) - 1, options.whisper_cuts).round().astype(int)
            )
            kept = [keeps_its_words(whisper, *cuts[index][:2]) for index in some]
            print(f"{kind}, by Whisper:", {word: kept.count(key) for key, word in VERDICTS.items()})


if __name__ == "__main__":
    main()
