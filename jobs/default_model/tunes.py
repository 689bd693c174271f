"""Music from scores: Debian's MIDI files, and random tunes for soloists and small bands.

Game music has few lone fiddles, accordions, brass bands, guitars or pianos. Radio has many.
"""

import subprocess
import tempfile
from pathlib import Path

import mido
import numpy as np

from airsift.grid import SAMPLE_RATE
from jobs.default_model.downloads import files_of
from jobs.default_model.files import read
from jobs.default_model.melodies import SCALES, melody, pitch_of

# General MIDI programs, from 0.
_LEADS = (0, 0, 1, 4, 6, 9, 11, 12, 14, 15, 19, 21, 21, 22, 23, 24, 25, 26, 27, 40, 40, 41, 42, 46)
_LEADS += (48, 52, 53, 56, 57, 59, 60, 64, 65, 66, 68, 70, 71, 72, 73, 74, 75, 78, 79, 104, 105)
_LEADS += (107, 109, 110, 111)
_CHORDS = (0, 0, 0, 4, 16, 19, 20, 21, 24, 25, 25, 26, 27, 46, 48, 49, 52, 60, 61, 89, 105)
_BASSES = (32, 32, 33, 35, 42, 43, 58)
_DRUM_CHANNEL = 9
_TICKS_PER_S = 960  # 480 ticks a beat at MIDI's default tempo


def random_tune(length_s: float, rng: np.random.Generator) -> mido.MidiFile:
    scale, key = SCALES[rng.integers(len(SCALES))], rng.integers(55, 70)
    beat_s, metre = rng.uniform(0.3, 1.0), rng.choice([2, 3, 4, 4])
    programs = rng.choice(_LEADS), rng.choice(_CHORDS), rng.choice(_BASSES)
    events = [
        (0.0, mido.Message("program_change", channel=channel, program=int(program)))
        for channel, program in enumerate(programs)
    ]

    def play(channel: int, note: float, beat: float, beats: float, velocity: int) -> None:
        at_s = max(beat * beat_s + rng.normal(0, 0.012), 0.001)
        on = mido.Message("note_on", channel=channel, note=int(note))
        events.append((at_s, on.copy(velocity=velocity + int(rng.integers(-15, 15)))))
        events.append((at_s + beats * beat_s, on.copy(velocity=0)))

    has_lead, has_chords, has_bass, has_drums = rng.random(4) < (0.8, 0.5, 0.35, 0.2)
    if has_lead or not (has_chords or has_drums):
        lengths = rng.choice([0.5, 0.5, 0.5, 1, 1, 1.5, 2], 300) * rng.choice([0.5, 1, 1])
        legato, in_thirds = rng.uniform(0.7, 1.0), rng.random() < 0.3
        for degree, end, beats in zip(melody(300, rng), np.cumsum(lengths), lengths, strict=True):
            for voice in (degree, degree - 2)[: 1 + in_thirds]:
                play(0, key + pitch_of(voice, scale), end - beats, beats * legato, 90)
    style, drums = rng.integers(3), rng.choice([0, 36, 37, 38, 42, 42, 51, 54, 63, 70], (2, 8))
    for bar in range(0, int(length_s / beat_s), metre):
        chord = key - 12 + pitch_of(rng.choice([0, 0, 1, 3, 4, 4, 5]) + np.array([0, 2, 4]), scale)
        for half in range(2 * metre):
            beat = bar + half / 2
            if has_chords and style == 0:
                play(1, chord[half % 3], beat, 1, 70)
            elif has_chords and (half == 0 if style == 1 else half % 2):
                for note in chord:
                    play(1, note, beat, metre * 0.97 if style == 1 else 0.35, 65)
            if has_bass and half % 2 == 0:
                play(2, chord[half % 4] - 12, beat, 0.8, 85)
            for drum in drums[:, half][drums[:, half] > 0] if has_drums else ():
                play(_DRUM_CHANNEL, drum, beat, 0.2, 80)
    return _score(events, length_s)


def opening(path: Path, length_s: float) -> mido.MidiFile:
    messages = list(mido.MidiFile(path, clip=True))
    times_s = np.cumsum([message.time for message in messages])
    played = [pair for pair in zip(times_s, messages, strict=True) if not pair[1].is_meta]
    return _score(played, length_s)


def _score(events: list[tuple[float, mido.Message]], length_s: float) -> mido.MidiFile:
    # The synthesiser plays on for as long as any note sounds.
    hush = [(length_s, mido.Message("control_change", channel=c, control=120)) for c in range(16)]
    events = sorted((e for e in events if e[0] < length_s), key=lambda event: event[0]) + hush
    waits = np.diff([round(at_s * _TICKS_PER_S) for at_s, _ in events], prepend=0).tolist()
    track = [message.copy(time=wait) for (_, message), wait in zip(events, waits, strict=True)]
    return mido.MidiFile(tracks=[mido.MidiTrack(track)])


def soundfonts(cache: Path) -> list[Path]:
    return [
        files_of(name, "sf2$", cache)[0] for name in ("fluid-soundfont-gm", "timgm6mb-soundfont")
    ]


def render(score: mido.MidiFile, soundfont: Path) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        midi, audio = Path(folder, "tune.mid"), Path(folder, "tune.wav")
        score.save(midi)
        options = ["-niq", "-r", str(SAMPLE_RATE), "-o", "synth.dynamic-sample-loading=1"]
        command = ["fluidsynth", *options, "-O", "float", "-F", audio, soundfont, midi]
        subprocess.run(command, check=True, capture_output=True)
        return read(audio, length_s=score.length)
