"""`large`. Its encoder's weights are downloaded, or taken from AIRSIFT_WHISPER_DIR."""

import subprocess
import sys

import numpy as np
import pytest

import airsift
from airsift.errors import UsageError
from airsift.features.frames import frames_of
from airsift.models.net import whisper
from airsift.models.net.large import REVIEWED, head_scores
from airsift.models.net.whisper_file import FILE, FOLDER_VARIABLE, whisper_file
from airsift.models.store import load_model
from tests.support.jobs import AIRSIFT, contents, put, rows
from tests.support.media import DEMO, RATE, demo, wav
from tests.support.needs import missing


@pytest.fixture(scope="module")
def weights():
    try:
        return whisper_file()
    except UsageError:
        missing("Whisper's weights")


@pytest.fixture(scope="module")
def large():
    return load_model("large").model


def rising_bed():
    """Somewhere along it, the net cannot be sure of the talk."""
    gain = np.geomspace(0.1, 30, 130 * RATE)
    return (np.tile(demo(0, 13), 10) + np.tile(demo(14, 27), 10) * gain) / (1 + gain)


@pytest.mark.train
def test_the_encoder_agrees_with_the_layers_of_torch(weights, large):
    import librosa
    import torch
    from safetensors.torch import load_file

    saved = {name.removeprefix("model.encoder."): t for name, t in load_file(weights).items()}
    samples = demo(28, 31) * (0.05 / demo(28, 31).std())
    options = {"n_fft": 400, "hop_length": 160, "n_mels": 80, "pad_mode": "reflect"}
    log_mel = np.log10(librosa.feature.melspectrogram(y=samples, sr=RATE, **options)[:, :-1])
    signal = torch.tensor((np.maximum(log_mel, log_mel.max() - 8) + 4) / 4, dtype=torch.float32)
    for name, stride in (("conv1", 1), ("conv2", 2)):
        signal = torch.conv1d(signal, saved[f"{name}.weight"], saved[f"{name}.bias"], stride, 1)
        signal = torch.nn.functional.gelu(signal)
    signal = signal.T + saved["embed_positions.weight"][:150]
    names = {"linear1": "fc1", "linear2": "fc2", "self_attn.out_proj": "self_attn.out_proj"}
    names |= {"norm1": "self_attn_layer_norm", "norm2": "final_layer_norm"}
    found = whisper.Encoder(weights, large.head["mel_filters"].astype(np.float32))(samples)
    for index in range(whisper.DEPTH):
        layer, state = (
            torch.nn.TransformerEncoderLayer(512, 8, 2048, 0, "gelu", norm_first=True),
            {},
        )
        for part in ("weight", "bias"):
            state |= {f"{a}.{part}": saved[f"layers.{index}.{b}.{part}"] for a, b in names.items()}
            keys = (f"layers.{index}.self_attn.{letter}_proj.{part}" for letter in "qkv")
            state[f"self_attn.in_proj_{part}"] = torch.cat(
                [saved.get(k, torch.zeros(512)) for k in keys]
            )
        layer.load_state_dict(state)
        signal = layer(signal).detach()
        expected = torch.layer_norm(signal, [512]).reshape(6, 25, 512).mean(dim=1).numpy()
        assert np.linalg.norm(found[:, index] - expected) < 0.15 * np.linalg.norm(expected)


@pytest.mark.parametrize(("start_s", "heard"), [(2, [True, False]), (16, [False, True])])
def test_the_head_alone_tells_talk_from_music(weights, large, start_s, heard):
    encoder = whisper.Encoder(weights, large.head["mel_filters"].astype(np.float32))
    scores = head_scores(large.head, encoder(demo(start_s, start_s + 5)))
    assert (scores[:, :2].mean(axis=0) > 0).tolist() == heard


@pytest.mark.usefixtures("weights")
def test_only_blocks_that_the_net_doubts_are_scored_again(large):
    frames = frames_of(np.r_[demo(14, 24), rising_bed()])
    own, reviewed = load_model("default").model.score(frames).ticks, large.score(frames).ticks
    changed = (own != reviewed).reshape(-1, 50, len(large.outputs)).any(axis=1)
    assert not changed[0].any()
    assert 0 < changed.any(axis=1).mean() < 0.7
    assert set(np.array(large.outputs)[changed.any(axis=0)]) == set(REVIEWED)


def test_rows_do_not_depend_on_sharding_and_weights_come_from_a_folder(
    weights, tmp_path, monkeypatch
):
    (tmp_path / FILE).symlink_to(weights)
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    recording = put(tmp_path / "bed.wav", wav(rising_bed()))
    for name, seconds in {"whole": 600, "sharded": 60}.items():
        airsift.label(recording, tmp_path / name, model="large", shard_seconds=seconds)
    assert contents(tmp_path / "whole") == contents(tmp_path / "sharded")
    assert any(row["tag"].endswith("_voice") for row in rows(tmp_path / "whole", "tags"))
    assert any(row["music_db"] for row in rows(tmp_path / "whole", "segments"))


@pytest.mark.parametrize(("content", "cause"), [(None, "cannot be read"), (b"x", "SHA-256")])
def test_absent_or_other_weights_stop_the_job_before_it_writes(
    tmp_path, monkeypatch, content, cause
):
    if content:
        (tmp_path / FILE).write_bytes(content)
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    command = [*AIRSIFT, "label", DEMO, "-o", tmp_path / "out", "--model", "large"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert cause in " ".join(done.stderr.split())
    assert not (tmp_path / "out").exists()


@pytest.mark.usefixtures("weights")
def test_it_needs_no_training_framework():
    script = (
        "import sys, numpy, airsift; airsift.segment(numpy.ones(16000), model='large');"
        "print(*{'torch', 'onnx', 'librosa', 'safetensors'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["safetensors"], done.stderr
