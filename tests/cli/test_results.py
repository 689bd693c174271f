import json

import pytest
from typer.testing import CliRunner

from airsift.cli import app
from tests.support.synthetic import Made, write_tables


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = Made([("speech", 2), ("music", 1)], "fm", "2020-01-31T23:30Z")
    write_tables("out", {"/in/a.mp3": made, "/in/b.mp3": made._replace(station="am")})

    def run(*words):
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_query(command):
    sql = "SELECT month, music_s FROM shares_by_month WHERE station = 'fm'"
    printed = command("query", "out", sql, "--format", "json", "--timezone", "Europe/Paris")
    assert json.loads(printed) == [{"month": "2020-02-01", "music_s": 1}]


def test_export(command, tmp_path):
    options = ("--speech-spans", "--pad-seconds", "0.25", "--station", "am")
    assert command("export", "out", "--format", "audacity", "-o", "to", *options) == ""
    files = {file.name: file.read_text() for file in (tmp_path / "to").iterdir()}
    assert files == {"b.txt": "0.000000\t2.250000\tspeech\n"}


def test_report(command, tmp_path):
    command("report", "out", "-o", "new/page.html", "--title", "Winter", "--since", "2020-01-31")
    assert '"title":"Winter"' in (tmp_path / "new/page.html").read_text()
