"""Exit statuses, the two output streams, and job files."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer

import airsift
from airsift.cli import app
from airsift.cli.jobs import parse_job
from tests.support.jobs import airsift_cli, by_name, put, put_clips

JOBS = sorted((Path(__file__).parents[2] / "jobs").glob("*.toml"))


def test_the_demo(tmp_path):
    job = airsift_cli("demo", cwd=tmp_path)
    assert job.returncode == 0
    assert {"speech", "music", "both", "noise", "silence"} <= set(job.stdout.split())
    assert "1 recording: 1 ok" in job.stderr
    assert "Tables: out/" in job.stderr


def test_failed_recordings_give_status_3_every_time(tmp_path):
    put_clips(tmp_path / "in", 1)
    put(tmp_path / "in/bad.mp3", b"")
    for _ in range(2):
        job = airsift_cli("label", "in", "-o", "out", cwd=tmp_path)
        assert (job.returncode, job.stdout) == (3, "")
        assert "bad.mp3: the file is empty" in job.stderr
    status = json.loads(airsift_cli("status", "out", "--json", cwd=tmp_path).stdout)
    assert (status["ok"], status["causes"]) == (1, {"the file is empty": 1})
    assert (status["state"], status["hours"]) == ("finished", pytest.approx(3 / 3600))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("label nothing.wav -o out", "nothing.wav: no such file"),
        ("label 0000.wav", "Missing option"),
        ("label 0000.wav -o 0000.wav", "cannot be written"),
        ("label 0000.wav -o out --model best", "The shipped models are default, large, knn-bn"),
        ("label 0000.wav -o out --model 0000.wav", "not an airsift model file"),
        ("label 0000.wav -o out --workers 0", "--workers is 1 or more"),
        ("label 0000.wav -o out --shard-seconds 0", "--shard-seconds is more than 0"),
        ("label 0000.wav -o out --timezone Mars/Olympus", "Mars/Olympus"),
        ("label nosuch://a/b -o out", "nosuch"),
        ("status .", "holds no airsift tables"),
    ],
)
def test_wrong_calls_give_status_2_and_the_cause(tmp_path, words, cause):
    put_clips(tmp_path, 1)
    job = airsift_cli(*words.split(), cwd=tmp_path)
    assert job.returncode == 2
    assert cause in job.stderr
    assert "Traceback" not in job.stderr


def test_help_loads_no_heavy_library():
    program = "import sys, airsift.cli; print(*{'numpy', 'pyarrow', 'av'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "\n"


@pytest.mark.parametrize("name", sorted(typer.main.get_group(app).commands.keys() - {"demo"}))
def test_each_command_has_a_function_of_its_name(name):
    assert callable(getattr(airsift, name))
    assert name in dir(airsift)


@pytest.mark.parametrize(
    "text",
    [
        'command = "label"\ninputs = ["in"]\nout = "out"\nmin_segment = 2.5\n',
        '\ufeff# mine\r\n\r\nCommand = "Label"\r\nINPUT = "in"\r\n'
        'Out = "out"\r\nmin-segment = "2,5"\r\n',
        'out = "out"\n[[step]]\ncommand = "label"\ninputs = "in"\nmin_segment = 2.5\n'
        '[[step]]\ncommand = "status"\n',
    ],
)
def test_a_job_file_as_people_write_it(tmp_path, text):
    put_clips(tmp_path / "in", 1)
    assert airsift.run(put(tmp_path / "job.toml", text.encode())) == 0
    assert list(by_name(tmp_path / "out")) == ["0000.wav"]
    assert json.loads((tmp_path / "out/_airsift/settings.json").read_text())["min_segment"] == 2.5


@pytest.mark.parametrize(
    ("second_step", "cause"),
    [
        ('command = "lable"', "step 2: needs a line such as"),
        ('command = "label"\nmodle = "c45"', "step 2: `label` has no option 'modle'"),
        ('command = "label"\ninputs = "in"\nout = "o"\nworkers = "all"', "step 2: .*workers"),
        ('command = "label"\ninputs = "in"\nout = "o"\nmax_pause = "1,000"', "step 2: .*pause"),
        ("command = label", "not a TOML file.*line 6"),
    ],
)
def test_a_slip_in_a_job_file_is_found_before_any_step_runs(tmp_path, second_step, cause):
    put_clips(tmp_path / "in", 1)
    text = f'[[step]]\ncommand = "label"\ninputs = "in"\nout = "out"\n[[step]]\n{second_step}\n'
    with pytest.raises(airsift.UsageError, match=cause):
        airsift.run(put(tmp_path / "job.toml", text.encode()))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_the_ready_jobs_parse(job):
    assert len(parse_job(job)) == len(tomllib.loads(job.read_text()).get("step", [0]))
