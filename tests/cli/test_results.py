import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from airsift import UsageError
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


def test_a_query_is_saved_in_the_format_that_its_name_says(command, tmp_path):
    sql = "SELECT station, duration_s FROM music_cues"
    assert command("query", "out", sql, "-o", "new/cues.XLSX") == ""
    cues = {"station": ["am", "fm"], "duration_s": [1, 1]}
    assert pd.read_excel("new/cues.XLSX").to_dict("list") == cues
    command("query", "out", sql, "-o", "cues.txt")
    with pytest.raises(UsageError, match="music"):
        command(
            "query",
            "out",
            "SELECT max(label)::INT FROM segments WHERE start_s > 0",
            "-o",
            "cues.txt",
        )
    assert pd.read_csv("cues.txt").to_dict("list") == cues
    with pytest.raises(UsageError, match="-o FILE"):
        command("query", "out", sql, "--format", "xlsx")


def test_export(command, tmp_path):
    options = ("--speech-spans", "--pad-seconds", "0.25", "--station", "am")
    assert command("export", "out", "--format", "audacity", "-o", "to", *options) == ""
    files = {file.name: file.read_text() for file in (tmp_path / "to").iterdir()}
    assert files == {"b.txt": "0.000000\t2.250000\tspeech\n"}


def test_report(command, tmp_path):
    command("report", "out", "-o", "new/page.html", "--title", "Winter", "--since", "2020-01-31")
    assert '"title":"Winter"' in (tmp_path / "new/page.html").read_text()
