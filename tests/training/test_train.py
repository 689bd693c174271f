import json
import shutil
import subprocess

import numpy as np
import pytest

import airsift
from airsift.analysis.steps import Splitting
from airsift.engine.cluster import local_client
from airsift.errors import UsageError
from airsift.inputs.annotations import held_out_groups, read_annotations
from airsift.labels import Label
from airsift.models.knn_bn import knn
from airsift.models.store import load_model
from airsift.training.extract import ExtractJob
from jobs.papers.air import Clip, write_clips
from jobs.papers.material import DEMO, stand_in_clips
from tests.support import media
from tests.support.jobs import AIRSIFT, put
from tests.support.servers import DaskCluster
from tests.support.stores import locate


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write_clips(stand_in_clips(copies=5, seconds=12), tmp_path_factory.mktemp("a") / "a.csv")


@pytest.fixture(scope="module")
def client():
    with local_client(1) as local:
        yield local


@pytest.fixture(autouse=True)
def coarse_grid(monkeypatch):
    monkeypatch.setattr(knn, "GRID_STEPS", 16)


@pytest.mark.parametrize(
    "options", [{"kind": "knn-bn"}, {"kind": "c45"}, {"kind": "c45", "on": "rows"}], ids=str
)
def test_held_out_figure_is_what_label_and_evaluate_find(table, client, tmp_path, options):
    held = held_out_groups(read_annotations(table), 0.2)
    header, *rows = table.read_text().splitlines()
    for name, wanted in (("kept.csv", False), ("held.csv", True)):
        own = [f"{table.parent}/{row}" for row in rows if (row.split(",")[-1] in held) == wanted]
        (tmp_path / name).write_text("\n".join([header, *own]))

    whole = airsift.train(table, tmp_path / "whole", client=client, **options)
    airsift.train(tmp_path / "kept.csv", tmp_path / "part", client=client, held_out=0, **options)
    airsift.label(tmp_path / "held.csv", tmp_path / "out", model=tmp_path / "part", workers=1)
    error_rate = airsift.evaluate(tmp_path / "out", tmp_path / "held.csv").error_rate
    assert whole.held_out_error_rate == pytest.approx(error_rate, abs=1e-6)
    assert error_rate < (0.16 if options == {"kind": "c45"} else 0.02)
    assert whole.trained_on["recordings"] == 15
    assert str(table.parent) not in json.dumps(whole.trained_on)


def test_model_does_not_depend_on_shards_packs_or_workers(client, tmp_path, monkeypatch):
    for name in "abc":
        media.write(tmp_path / f"{name}.wav", media.wav(np.tile(media.demo(ord(name) - 97), 3)))
        (tmp_path / f"{name}.txt").write_text("0\t10\tspeech\n14\t24\tmusic\n58\t68\tspeech\n")
    with DaskCluster() as cluster:
        cluster.start_worker()
        cluster.start_worker()
        airsift.train(tmp_path, tmp_path / "1.airsift", kind="c45", scheduler=cluster.address)
    monkeypatch.setattr(ExtractJob, "pack_bytes", 1)
    monkeypatch.setattr("airsift.engine.plan.Splitting", lambda _, ways: Splitting(60, ways))
    for where in ({"client": client}, {"progress": False}):
        training = airsift.train(tmp_path, tmp_path / "2.airsift", kind="c45", **where)
        assert training.trained_on["frames"] == {"speech": 6000, "music": 3000}
        assert (tmp_path / "1.airsift").read_bytes() == (tmp_path / "2.airsift").read_bytes()


@pytest.mark.parametrize("options", [{"kind": "knn-bn"}, {"kind": "c45", "on": "rows"}], ids=str)
def test_stored_features_give_the_same_model_with_the_audio_gone(table, client, tmp_path, options):
    audio = shutil.copytree(table.parent, tmp_path / "audio")
    airsift.train(audio / "a.csv", tmp_path / "heard", client=client, **options)
    airsift.label(audio, tmp_path / "out", model=tmp_path / "heard", workers=1)
    for file in audio.glob("*.wav"):
        file.unlink()
    airsift.train(
        audio / "a.csv", tmp_path / "stored", client=client, stored=tmp_path / "out", **options
    )
    assert load_model(tmp_path / "stored").digest == load_model(tmp_path / "heard").digest


def test_workers_with_no_keys_of_their_own_train_from_s3(table, client, bucket, tmp_path):
    fs, root = locate(bucket)
    for file in table.parent.iterdir():
        fs.pipe_file(f"{root}/{file.name}", file.read_bytes())
    with DaskCluster() as cluster:
        cluster.start_worker()
        airsift.train(f"{bucket}/a.csv", f"{bucket}/m", kind="c45", scheduler=cluster.address)
    airsift.train(table, tmp_path / "m", kind="c45", client=client)
    assert load_model(f"{bucket}/m").digest == load_model(tmp_path / "m").digest


def test_one_recording_per_class_is_enough_though_nothing_is_held_out(client, tmp_path):
    clips = list(stand_in_clips(copies=8, seconds=10))
    for label in (Label.SPEECH, Label.MUSIC):
        samples = np.concatenate([clip.samples for clip in clips if clip.label == label])
        media.write(tmp_path / "classes" / label.text / "all.wav", media.wav(samples))
    training = airsift.train(tmp_path / "classes", tmp_path / "m", kind="knn-bn", client=client)
    assert training.held_out_error_rate is None
    for label, span in (("speech", (0, 10)), ("music", (46, 56))):
        segments = airsift.segment(media.demo(*span), model=tmp_path / "m")
        assert segments["label"].to_pylist() == [label]


def test_a_class_with_no_usable_audio_is_named(client, tmp_path):
    clips = [Clip(media.demo(0, 5), Label.SPEECH, "a"), Clip(np.zeros(80_000), Label.MUSIC, "b")]
    with pytest.raises(UsageError, match="annotated as music"):
        airsift.train(
            write_clips(clips, tmp_path / "a.csv"), tmp_path / "m", kind="c45", client=client
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "svm"}, "--kind is one of"),
        ({"kind": "c45", "best": 3}, "--best goes with --kind knn-bn"),
        ({"kind": "knn-bn", "from_": "default"}, "--from goes with --kind net"),
        ({"kind": "knn-bn", "best": 10}, "--best is from 1 to 9"),
        ({"kind": "c45", "confidence": 0}, "--confidence"),
        ({"kind": "c45", "held_out": 1}, "--held-out"),
        ({"kind": "c45", "on": "frames", "stored": "out"}, "holds no frames"),
        ({"kind": "c45", "label_map": {"music": "ignore", "both": "speech"}}, "two or more"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(table, tmp_path, options, message):
    with pytest.raises(UsageError, match=message):
        airsift.train(table, tmp_path / "model", **options)
    assert not list(tmp_path.iterdir())


def test_only_a_model_is_overwritten(table):
    with pytest.raises(UsageError, match="is not a model"):
        airsift.train(table, table, kind="c45")
    with pytest.raises(UsageError, match="cannot be written"):
        airsift.train(table, table / "model", kind="c45")


def test_commands_train_past_a_bad_file_then_describe_and_evaluate(table, tmp_path):
    def run(*words):
        command = [*AIRSIFT, *words]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    (tmp_path / "bad.mp3").write_text("not audio")
    (tmp_path / "more.csv").write_text("file,start,end,label\nbad.mp3,0,5,talk\n")
    trained = run("train", table, "more.csv", "--kind=c45", "-o", "m", "--label-map", "talk=speech")
    assert trained.returncode == 3
    assert "more.csv, row 2" in trained.stderr
    assert "Held-out error" in trained.stdout
    assert "\nif " in run("describe", "m").stdout
    airsift.label(DEMO.with_suffix(".ogg"), tmp_path / "out", model=tmp_path / "m", workers=1)
    assert json.loads(run("evaluate", "out", DEMO, "--json").stdout)["error_rate"] < 0.12


@pytest.mark.parametrize("name", ["knn-bn", "c45"])
def test_shipped_models_tell_the_demos_talk_from_its_first_tune(name):
    # Both take most of the second tune for speech, as docs/papers.md says.
    for label, span in (("speech", (0, 13)), ("music", (13, 27))):
        segments = airsift.segment(media.demo(*span), model=name)
        assert segments["label"].to_pylist() == [label]


@pytest.mark.parametrize("format", ["audacity", "ina", "rttm", "textgrid", "mirex"])
def test_exported_labels_are_annotations_again(tmp_path, format):
    for name, start_s in (("fm/a b.wav", 0), ("am/a b.wav", 5)):
        put(tmp_path / "in" / name, media.wav(media.demo(start_s, 27)))
    out, labels = tmp_path / "out", tmp_path / "labels"
    airsift.label(tmp_path / "in", out, workers=1)
    airsift.export(out, labels, format=format)
    assert airsift.evaluate(out, labels).error_rate < 0.001
    options = {"kind": "c45", "on": "rows", "held_out": 0, "workers": 1}
    assert (
        airsift.train(labels, tmp_path / "a", stored=out, **options).trained_on["recordings"] == 2
    )
    if format == "audacity":
        airsift.train(labels, tmp_path / "b", audio_of=out, **options)
        assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
        with pytest.raises(airsift.UsageError, match="--stored or --audio-of"):
            airsift.train(labels, tmp_path / "c", **options)


def test_knn_bn_refuses_too_few_pieces_to_tell_labels_apart(tmp_path):
    with pytest.raises(UsageError, match=r"fill 7 pieces.*needs 5 of each of two labels"):
        airsift.train(media.DEMO_LABELS, tmp_path / "model", kind="knn-bn")
