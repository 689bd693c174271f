"""Media as loggers, stream rippers and edit suites leave it."""

import io
import struct

import av
import numpy as np

from tests.support.media import RATE, encode


def in_turn(samples, *formats):
    """Equal parts, each a whole file in its own (container, codec, settings), end to end."""
    parts = zip(np.array_split(samples, len(formats)), formats, strict=True)
    return b"".join(encode(part, name, codec, **rest) for part, (name, codec, rest) in parts)


def remuxed(data, container, options=None):
    buffer = io.BytesIO()
    with (
        av.open(io.BytesIO(data)) as source,
        av.open(buffer, "w", container, container_options=options or {}) as output,
    ):
        stream = output.add_stream_from_template(source.streams.audio[0])
        for packet in source.demux(audio=0):
            if packet.size:
                packet.stream = stream
                output.mux(packet)
    return buffer.getvalue()


def with_title_blocks(data, period, titles=range(0, 10_000, 7)):
    """`titles` are the numbers of the blocks that hold one."""
    out = bytearray()
    for number, at in enumerate(range(0, len(data), period)):
        title = (b"StreamTitle='Song %d';" % number).ljust(32, b"\0") * (number in titles)
        out += data[at : at + period] + bytes([len(title) // 16]) + title
    return bytes(out)


def linear_timecode(seconds, fps=25):
    """Biphase mark code: random bits, and the sync word at the end of each frame."""
    frames = np.random.default_rng(0).integers(0, 2, (round(seconds * fps) + 1, 80))
    frames[:, 3:64:4], frames[:, 64:] = 0, [0, 0, *[1] * 12, 0, 1]
    flips = np.stack([np.ones(frames.size, int), frames.ravel()], axis=1).ravel()
    half_bits = (np.arange(seconds * RATE) * fps * 160 / RATE).astype(int)
    return (np.cumsum(flips) % 2 - 0.5)[half_bits] / 2


def data_bursts(seconds, words=(0xF872, 0x4E1F), bits=16):
    """Two channels of SMPTE 337, to be stored unchanged at 16 kHz."""
    bursts = np.random.default_rng(0).integers(0, 2**bits, (2, seconds * 25, RATE // 25))
    bursts[:, :, 0], bursts[:, :, 500:] = np.array(words)[:, None], 0
    return (bursts.reshape(2, -1) / 2 ** (bits - 1) + 1) % 2 - 1


def wma_stating(samples, bit_rate):
    """Long packets, whose durations FFmpeg works out from a wrong bit rate."""
    wave = encode(samples, "wav", "wmav2", rate=44_100, bit_rate=96_000)
    data = remuxed(wave, "asf", {"packet_size": "8192"})
    true, stated = (struct.pack("<HHII", 0x161, 1, 44_100, n // 8) for n in (96_000, bit_rate))
    assert true in data
    return data.replace(true, stated, 1)


def with_edits(mp4, *spans_s):
    """An audio-only MP4, at 16 kHz and with its index last, that plays only those spans."""
    data = bytearray(mp4)
    at = data.rindex(b"elst") - 4
    scale = int.from_bytes(data[data.rindex(b"mvhd") + 16 :][:4])
    entries = [struct.pack(">III", (b - a) * scale, a * RATE + 1024, 1 << 16) for a, b in spans_s]
    data[at + 12 : at + 28] = struct.pack(">I", len(entries)) + b"".join(entries)
    for box in (b"moov", b"trak", b"edts", b"elst"):
        start = data.rindex(box, 0, at + 8) - 4
        size = int.from_bytes(data[start : start + 4]) + 12 * (len(entries) - 1)
        data[start : start + 4] = size.to_bytes(4)
    return bytes(data)
