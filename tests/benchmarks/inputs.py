"""Benchmark recordings, made with ffmpeg from any audio, and kept between runs."""

import os
import subprocess
from pathlib import Path

BASE_MINUTES = 10
_PICTURES = "-f lavfi -i testsrc2=size=320x180:rate=25 -c:v libx264 -preset ultrafast -b:v 500k"
FORMATS = {
    "MP3, 128 kb/s": ("mp3", "-ar 44100 -b:a 128k"),
    "MP2 in MPEG-TS": ("ts", "-ar 48000 -c:a mp2 -b:a 192k"),
    "AAC in a video MP4": ("mp4", f"{_PICTURES} -ar 48000 -c:a aac -b:a 128k"),
    "FLAC": ("flac", "-ar 44100 -sample_fmt s16"),
    "24-bit WAV": ("wav", "-ar 48000 -c:a pcm_s24le -rf64 auto"),
    "16 kHz WAV": ("w.wav", "-ar 16000 -ac 1"),
}
MP3 = next(iter(FORMATS))
_TRUE_STEREO = "aresample=48000,pan=stereo|c0=c0|c1=0.8*c0,adelay=0|1"


def ffmpeg(*words):
    return ["ffmpeg", "-v", "error", "-nostdin", "-y", *map(str, words)]


class Inputs:
    def __init__(self, audio, folder):
        self.audio, self.folder = audio, Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)

    def recording(self, name, minutes):
        """Longer ones repeat the first ten minutes."""
        suffix, settings = FORMATS[name]
        path = self.folder / f"{minutes:g}min.{suffix}"
        if not path.exists():
            if minutes <= BASE_MINUTES or suffix == "flac":
                words = [self.audio, *settings.split(), "-af", _TRUE_STEREO]
            else:
                words = [self.recording(name, BASE_MINUTES), "-c", "copy"]
            unfinished = path.with_name(f"unfinished.{suffix}")
            command = ffmpeg("-stream_loop", -1, "-i", *words, "-t", 60 * minutes, unfinished)
            subprocess.run(command, check=True)
            unfinished.rename(path)
        return path

    def copies(self, count, *, seconds):
        """A folder of MP3 files."""
        folder = self.folder / f"{count}x{seconds}s"
        if not folder.exists():
            original = self.recording(MP3, seconds / 60)
            for number in range(count):
                (folder / f"{number // 1000}").mkdir(parents=True, exist_ok=True)
                os.link(original, folder / f"{number // 1000}/{number:05}.mp3")
        return folder
