"""The speed and memory of every command, beside ffmpeg and other tools.

python -m tests.benchmarks.speed [SECTION...] [--audio FILE] [--keep FOLDER]
                                 [--peers PYTHON] [--yamnet FILE]
"""

import argparse
import io
import os
import sys
import tempfile
import time
from pathlib import Path

import av
import numpy as np

from airsift.audio.decode import channels_of
from airsift.audio.shards import Shard, ShardReader
from tests.benchmarks.commands import commands
from tests.benchmarks.inputs import FORMATS, MP3, Inputs, ffmpeg
from tests.benchmarks.measure import (
    CPUS,
    ONE_CPU,
    SCRATCH,
    Program,
    compared,
    cost,
    labelling,
    table,
)
from tests.support.jobs import AIRSIFT, part_files, put, rows
from tests.support.media import DEMO, open_track
from tests.support.proxy import Proxy
from tests.support.servers import aws_environment, minio_server
from tests.support.stores import locate

MODELS = ("default", "large", "knn-bn", "c45")
DECODED = (
    "import subprocess, sys\n"
    "as_floats = '-ac 1 -ar 16000 -f f32le -'.split()\n"
    "raw = subprocess.check_output(['ffmpeg', '-i', sys.argv[1], *as_floats])\n"
)
YAMNET = DECODED + (
    "import numpy; from ai_edge_litert.interpreter import Interpreter\n"
    "net, samples = Interpreter(sys.argv[2], num_threads=1), numpy.frombuffer(raw, 'f4')\n"
    "net.allocate_tensors()\n"
    "into, out = net.get_input_details()[0]['index'], net.get_output_details()[0]['index']\n"
    "for start in range(0, len(samples) - 15600, 7680):\n"
    "    net.set_tensor(into, samples[start : start + 15600]); net.invoke(); net.get_tensor(out)"
)
TWICE = ["sh", "-ec", '"$@" -o "$0/1" & "$@" -o "$0/2"; wait $!']
PEERS = {
    "silero-vad": DECODED + "import torch, silero_vad as vad\n"
    "samples = torch.frombuffer(bytearray(raw), dtype=torch.float32)\n"
    "vad.get_speech_timestamps(samples, vad.load_silero_vad(onnx=True))",
    "inaSpeechSegmenter": "import sys, inaSpeechSegmenter as ina\n"
    "ina.Segmenter(detect_gender=False)(sys.argv[1])",
}


def per_added_hour(inputs, name, *programs, minutes=(10, 130)):
    """CPU seconds of each program, with start-up taken out."""
    paths = [inputs.recording(name, length) for length in minutes]
    costs = compared([program(path) for program in programs for path in paths], rounds=3)
    short, long = np.reshape([one.cpu_s for one in costs], (-1, 2)).T
    return ((long - short) * 60 / (minutes[1] - minutes[0])).tolist()


def decoding(path):
    return Program(ffmpeg("-i", path, "-vn", "-ac", 1, "-ar", 16000, "-f", "null", "-"))


def labelling_with(model):
    return lambda path: labelling(path, "--model", model)


def formats(inputs, _):
    title = "CPU seconds per added hour, on one pinned core"
    row = table(title, "format", "model", "ffmpeg", "airsift", "ratio", "beyond ffmpeg")
    for name in list(FORMATS)[:5]:
        models = MODELS if name == MP3 else MODELS[:1]
        floor, *costs = per_added_hour(inputs, name, decoding, *map(labelling_with, models))
        for model, ours in zip(models, costs, strict=True):
            row(name, model, floor, ours, ours / floor, ours - floor)


def peers(inputs, options):
    programs = {name: [options.peers, "-c", text] for name, text in PEERS.items() if options.peers}
    programs |= {"YAMNet": [sys.executable, "-c", YAMNET]} if options.yamnet else {}
    if not programs:
        print("\nOther tools are left out: give --peers or --yamnet.")
        return
    row = table(
        "Other tools, on MP3", "tool", "CPU s per added hour", "times ffmpeg", "times airsift"
    )
    runs = [
        lambda path, words=words: Program([*words, path, options.yamnet])
        for words in programs.values()
    ]
    floor, *costs = per_added_hour(inputs, MP3, decoding, labelling, *runs, minutes=(1, 40))
    for name, theirs in zip(["airsift", *programs], costs, strict=True):
        row(name, theirs, theirs / floor, theirs / costs[0])


def guards(inputs, _):
    title = "What guarding against damage costs a clean MP3, in CPU seconds an hour"
    row = table(title, "careless reading", "airsift's reading", "whole job", "share of the job")
    path = inputs.recording(MP3, 10)
    times = [[_cpu_s(read, path) for read in (_read_carelessly, _read)] for _ in range(7)]
    careless, ours = 6 * np.min(times, axis=0)
    [job] = per_added_hour(inputs, MP3, labelling)
    row(careless, ours, job, f"{(ours - careless) / job:.1%}")


def _read(path):
    with open_track(path.read_bytes()) as track:
        return sum(map(len, ShardReader(track, Shard()).samples()))


def _read_carelessly(path):
    """The same decoder, batching and resampler, with no clock, no checks and a plain downmix."""
    resampler = av.AudioResampler("fltp", "mono", 16_000, options={"filter_size": "16"}, threads=1)
    fifo = av.AudioFifo()
    with av.open(io.BytesIO(path.read_bytes())) as container:
        decode = container.streams.audio[0].codec_context.decode
        for number, packet in enumerate(container.demux(audio=0), start=1):
            for frame in decode(packet):
                frame.pts = None
                fifo.write(frame)
            if number % 200 == 0:
                left, right = channels_of(fifo.read())
                mono = av.AudioFrame.from_ndarray((left + right)[None] / 2, "fltp", "mono")
                mono.sample_rate = 44_100
                resampler.resample(mono)


def _cpu_s(function, *arguments):
    started = time.thread_time()
    function(*arguments)
    return time.thread_time() - started


def memory(inputs, _):
    row = table("Peak memory of the largest process", "recording", "MiB", "times the shortest")
    for name, hours in ((MP3, (0.5, 5)), ("16 kHz WAV", (0.5, 24))):
        peaks = [cost(labelling(inputs.recording(name, 60 * h)).command).peak_mib for h in hours]
        for length, peak in zip(hours, peaks, strict=True):
            row(f"{length} h, {name}", round(peak), peak / peaks[0])


def workers(inputs, _):
    title = "Workers, wall seconds. The machine's limit is what two separate jobs gain"
    row = table(title, "input", "one", "two", "speed-up", "the machine's limit")
    for name, path in {
        "one 10 h MP3": inputs.recording(MP3, 600),
        "ten 1 h MP3": inputs.copies(10, seconds=3600),
    }.items():
        alone = labelling(path)
        apart = Program([*TWICE, SCRATCH, *AIRSIFT, "label", path, "--workers", 1], CPUS[-2:])
        programs = [alone, labelling(path, workers=2, share=0.55), apart]
        one, two, both = (cost.wall_s for cost in compared(programs))
        row(name, one, two, one / two, 2 * one / both)


def clips(inputs, _):
    row = table("Short recordings, one pinned core", "input", "wall s", "of the long files' speed")
    folders = inputs.copies(28, seconds=3600), inputs.copies(10_000, seconds=10)
    long, short = compared([labelling(folders[0], share=0.8), labelling(folders[1])])
    row("28 files of 1 h", long.wall_s, "")
    row("10,000 clips of 10 s", short.wall_s, (long.wall_s / 28) / (short.wall_s / (1e5 / 3600)))
    one_clip = labelling(inputs.recording(MP3, 1)).command
    row("one clip of 1 min", cost(one_clip, cpus=ONE_CPU, repeats=5).wall_s, "")
    row("--help", cost([*AIRSIFT, "--help"], repeats=5).wall_s, "")


def reruns(inputs, _):
    row = table("5,000 files of 2 s", "first run, s", "rerun, s", "ratio", "parts a table")
    with tempfile.TemporaryDirectory() as out:
        command = [*AIRSIFT, "label", inputs.copies(5000, seconds=2), "-o", out]
        first, again = cost(command).wall_s, cost(command).wall_s
        row(first, again, again / first, len(part_files(out, "segments")))


def s3(inputs, _):
    title = "Twelve 1 h MP3 files, one worker. The slow S3 adds 50 ms and fails 2 % of requests"
    row = table(title, "store", "wall s", "of disk speed", "requests", "read / size", "same rows")
    folder = inputs.copies(12, seconds=3600)
    with tempfile.TemporaryDirectory() as scratch, minio_server(Path(scratch)) as endpoint:
        os.environ.update(aws_environment(endpoint))
        locate("s3://bench")[0].call_s3("create_bucket", Bucket="bench")
        files = sorted(folder.glob("*/*.mp3"))
        for path in files:
            put(f"s3://bench/in/{path.name}", path.read_bytes())

        def run(source, out):
            return cost([*AIRSIFT, "label", source, "-o", out, "--workers", 1]).wall_s

        def labels(out):
            return [row | {"recording": None} for row in rows(out, "segments")]

        local_s = run(folder, f"{scratch}/out")
        row("disk", local_s, "", "", "", "")
        for name, faults in (("S3", {}), ("slow S3", {"delay_s": 0.05, "failing": 0.02})):
            with Proxy(endpoint, **faults) as proxy:
                os.environ["AWS_ENDPOINT_URL"] = proxy.endpoint
                wall_s = run("s3://bench/in", f"s3://bench/{name}")
            os.environ["AWS_ENDPOINT_URL"] = endpoint
            read = sum(size for _, path, size in proxy.requests if "/in/" in path)
            share = read / sum(path.stat().st_size for path in files)
            same = labels(f"s3://bench/{name}") == labels(f"{scratch}/out")
            row(name, wall_s, local_s / wall_s, len(proxy.requests), share, same)


SECTIONS = {
    f.__name__: f for f in (formats, peers, guards, memory, workers, clips, reruns, s3, commands)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"of: {' '.join(SECTIONS)}")
    parser.add_argument("--audio", default=DEMO, help="what the recordings are made from")
    parser.add_argument("--keep", help="a folder to keep them in; they take about 10 GB")
    parser.add_argument("--peers", help="a Python that has silero-vad and inaSpeechSegmenter")
    parser.add_argument("--yamnet", help="its TensorFlow Lite file; needs ai-edge-litert")
    options = parser.parse_args()
    if sys.dont_write_bytecode:
        print("PYTHONDONTWRITEBYTECODE is set: start-up times will be too long.")
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(options.audio, options.keep or scratch)
        for name in options.sections or SECTIONS:
            SECTIONS[name](inputs, options)


if __name__ == "__main__":
    main()
