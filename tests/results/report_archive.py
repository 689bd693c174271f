"""The made-up archives that the report's tests share."""

import wave

import numpy as np

from tests.support.media import RATE, encode, timecode
from tests.support.synthetic import Made

MARKUP = "</script><!--<img src=x onerror=alert(1)> $data & \"'"
ARABIC = "مكالمة هاتفية"
DOUBT = "an unknown time may be lost at 40.0 s, so later air times are in doubt"
RUNS = [("speech", 10), ("music", 1), ("silence", 9)]

_MISSING = [("speech", 30), ("missing", 30)]
_LOST = "30.0 s of audio is lost or damaged, from 30.0 to 60.0 s"

# In Paris, `fm` has 30 min in January and 30 min in February.
ARCHIVE = {
    "/my archive/fm/a.mp3": Made(
        [("music", 1800), ("both", 600, 0.8, -6.0), ("both", 300, 0.7, 3.0), ("speech", 900)],
        "fm",
        "2020-01-31T22:30Z",
        tags=[
            ("female_voice", 1800, 2250),
            ("male_voice", 2250, 3600),
            (ARABIC, 1700, 2060, 0.65),
            (MARKUP, 2000, 2036),
            ("__proto__", 0, 18),
        ],
    ),
    # As an older release left them: with no tags, and no level for music under talk.
    "/my archive/old/10.mp3": Made([("both", 570), ("silence", 30)], "old", "2020-03-10T09:00Z"),
    "/my archive/old/11.mp3": Made([("silence", 400), ("music", 200)], "old", "2020-03-10T09:10Z"),
    "/my archive/Rádio Łódź/um.ts": Made(_MISSING, "Rádio", "2020-03-03T09:10Z", _LOST),
    "/my archive/Rádio Łódź/dois.ts": Made(
        _MISSING,
        "Rádio",
        "2020-03-20T09:00Z",
        "8.0 s of audio is lost or damaged, from 1.0 to 2.0 s, 5.0 to 6.0 s and in 2 more places; "
        + DOUBT,
    ),
    f"/my archive/{MARKUP}": Made(RUNS, MARKUP, "2020-03-01T00:00Z"),
    "/my archive/markup.mp3": Made([], MARKUP, error=MARKUP),
    **{
        f"/my archive/fm/wide-{n}.wav": Made(
            [], "fm", error=f"it has {n} channels; the limit is 128"
        )
        for n in range(200, 219)
    },
}


def write_audio(folder):
    """A name to escape, a file too long to be fetched at once, and one with no index."""
    for name, seconds in {"a #1?.wav": 20, "long.wav": 1800}.items():
        with wave.open(str(folder / name), "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes(bytes(16000 * seconds))
    loud_then_silent = np.concatenate([timecode(10), np.zeros(50 * RATE, np.float32)])
    (folder / "bare.aac").write_bytes(encode(loud_then_silent, "adts", "aac", rate=RATE))
