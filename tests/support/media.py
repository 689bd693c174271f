"""Generated media files, and reading them back."""

import functools
import io
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import scipy.signal

import airsift
from airsift.analysis.damage import describe_damage
from airsift.analysis.extract import ShardResult
from airsift.audio.select_track import open_programme
from airsift.audio.shards import Shard, ShardReader

RATE = 16_000
DEMO = Path(airsift.__file__).parent / "demo" / "demo.ogg"
DEMO_LABELS = DEMO.with_suffix(".csv")
TS_PACKET = 188

_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1"}


@functools.cache
def _demo():
    with av.open(DEMO) as container:
        return np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])


def demo(start_s=0, end_s=60):
    """Talk to 13 s, music to 27, both to 37, silence to 41, noise to 46, music to 60."""
    return _demo()[round(start_s * RATE) : round(end_s * RATE)].copy()


@functools.cache
def timecode(seconds):
    """Sound in which no two moments are alike, so that any excerpt tells where it is from."""
    rng = np.random.default_rng(0)
    noise = scipy.signal.lfilter([1], [1, -0.9], rng.normal(size=seconds * RATE))
    loudness = np.repeat(rng.uniform(0.01, 0.06, seconds * 4), RATE // 4)
    return (noise * loudness).astype(np.float32)


def tone(seconds, hz=1000):
    return 0.125 * np.sin(2 * np.pi * hz * np.arange(seconds * RATE) / RATE)


def encode(
    tracks,
    container,
    codec,
    *,
    rate=48_000,
    starts_at_s=0,
    video_s=0,
    grain=False,
    options=None,
    **settings,
):
    """`tracks` is 16 kHz samples, (samples,) or (channels, samples), or a list of such.

    With `grain` the pictures take many bytes.
    """
    buffer = io.BytesIO()
    with av.open(buffer, "w", container, container_options=options or {}) as output:
        sources = [_pictures(output, video_s, grain)] if video_s else []
        for track in tracks if isinstance(tracks, list) else [tracks]:
            sources.append(_sound(output, track, codec, rate, starts_at_s, settings))
        packets = [
            p for stream, frames in sources for f in [*frames, None] for p in stream.encode(f)
        ]
        output.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return buffer.getvalue()


def _sound(output, samples, codec, rate, starts_at_s, settings):
    channels = np.atleast_2d(samples)
    if rate != RATE:
        channels = scipy.signal.resample_poly(channels, rate, RATE, axis=1)
    layout = _LAYOUTS.get(len(channels), f"{len(channels)} channels")
    stream = output.add_stream(codec, rate, layout=layout)
    for name, value in settings.items():
        setattr(stream.codec_context, name, value)
    frames = []
    for start in range(0, channels.shape[1], rate // 25):
        packed = channels[:, start : start + rate // 25].T.astype(np.float32).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(packed, "flt", layout)
        frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
        frame.pts = round(starts_at_s * rate) + start
        frames.append(frame)
    return stream, frames


def _pictures(output, seconds, grain):
    codec = "flv" if output.format.name == "flv" else "mpeg2video"
    side, rng = 64 if grain else 32, np.random.default_rng(0)
    stream = output.add_stream(codec, 25, width=side, height=side)
    frames = [
        av.VideoFrame.from_ndarray(rng.integers(0, 1 + 255 * grain, (side, side, 3), np.uint8))
        for _ in range(seconds * 25)
    ]
    for index, frame in enumerate(frames):
        frame.pts = index
    return stream, frames


def wav(samples):
    return encode(samples, "wav", "pcm_s16le", rate=RATE)


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def byte_at(data, seconds):
    """Where the first packet at or after that time of the audio starts."""
    with av.open(io.BytesIO(data)) as container:
        packets = [p for p in container.demux(audio=0) if p.pos is not None]
        start = packets[0].pts
        return next(p.pos for p in packets if (p.pts - start) * p.time_base >= seconds)


def open_track(data, number=None):
    return open_programme(io.BytesIO(data), suffix="", number=number)


class Decoded(NamedTuple):
    samples: np.ndarray
    reader: ShardReader

    @property
    def seconds(self):
        return self.reader.end_s

    @property
    def error(self):
        """As in the `recordings` table: None if the status is `ok`."""
        reader = self.reader
        return describe_damage(
            ShardResult(None, None, reader.end_s, reader.holes, reader.ending, None)
        )

    def source_time(self, at_s, source):
        """The time in `source` of the half second that is heard at `at_s`."""
        excerpt = self.samples[round(at_s * RATE) :][: RATE // 2]
        match = scipy.signal.correlate(source, excerpt, "valid")
        start = np.argmax(match)
        assert np.corrcoef(source[start:][: len(excerpt)], excerpt)[0, 1] > 0.8
        return start / RATE


def decoded(data, number=None):
    with open_track(data, number) as track:
        reader = ShardReader(track, Shard())
        return Decoded(np.concatenate(list(reader.samples())), reader)
