import functools
import shutil
import threading
import wave
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

import airsift
from airsift.results.report import summary, timelines
from tests.support import needs
from tests.support.synthetic import Made, write_archive, write_tables

MARKUP = "</script><!--<img src=x onerror=alert(1)> $data & \"'"
RUNS = [("speech", 10), ("music", 1), ("silence", 9)]


@pytest.fixture(scope="module")
def browser():
    needs.require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def opened(browser, tmp_path):
    """Builds a report and opens it. Any script error, or request beyond its audio, fails."""
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("request", lambda r: r.resource_type in ("document", "media") or faults.append(r))

    def open_report(made=None, **options):
        if made is not None:
            write_tables(tmp_path / "out", made)
        airsift.report(tmp_path / "out", tmp_path / "report.html", **options)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert not faults


def cells(page, section):
    rows = page.locator(f"#{section} tr").all()[1:]
    return [row.locator("td").all_inner_texts() for row in rows]


def click_timeline(page, fraction):
    canvas = page.locator("canvas")
    canvas.click(position={"x": fraction * canvas.bounding_box()["width"], "y": 30})


def test_the_figures(opened):
    runs = [("music", 1800), ("both", 900), ("speech", 900)]
    page = opened(
        {
            "/in/a.mp3": Made(runs, "fm", "2020-01-05T22:30Z"),
            "/in/b.mp3": Made([], "fm", error="damaged at 12.5 s"),
            "/in/c.mp3": Made([], "fm", error="damaged at 3 s"),
        },
        timezone="Europe/Paris",
    )
    assert cells(page, "stations") == [["fm", "", "75.0 %", "50.0 %", "0.0 %", "1 h", "3"]]
    assert cells(page, "failures") == [["damaged at … s", "failed", "2"]]
    monday, *_, sunday = cells(page, "week")
    assert (sunday[22:], monday[:2]) == (["", "100"], ["50", ""])
    page.get_by_role("button", name="By day").click()
    page.locator("#series svg").hover(position={"x": 5, "y": 5})
    expect(page.locator("#tip")).to_have_text("fm, Sun 5 Jan 2020Music 100.0 % (30 min)")


def test_names_stay_text(opened):
    made = {
        f"/in/{MARKUP}": Made(RUNS, MARKUP, "2020-01-01T00:00Z"),
        "/in/b": Made([], error=MARKUP),
    }
    page = opened(made, title=MARKUP)
    for place in ("h1", "#stations", "#series", "#dead-air", "#failures", "#viewer h3"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    assert page.locator("img").count() == 0


@pytest.fixture
def audio(tmp_path):
    with wave.open(str(tmp_path / "a #1?.wav"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(16000 * 20))
    return tmp_path / "a #1?.wav"


def test_a_click_plays_that_segment_alone(opened, audio):
    page = opened({str(audio): Made(RUNS)})
    player = page.locator("audio")
    player.evaluate("a => { a.onplaying = a.onpause = () => (a.times ??= []).push(a.currentTime) }")
    click_timeline(page, 10.5 / 20)
    expect(player).to_have_js_property("times.length", 2)
    start, end = player.evaluate("a => a.times")
    assert 10 <= start < 11 <= end < 15


def test_audio_in_a_bucket_plays_from_the_address_given(opened, audio):
    made = {f"s3://bucket/{audio.name}": Made(RUNS)}
    expect(opened(made).locator("#playing")).to_contain_text("--audio-url")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=audio.parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = opened(made, audio_url=f"http://127.0.0.1:{server.server_port}")
        click_timeline(page, 0.1)
        expect(page.locator("audio")).to_have_js_property("duration", 20)
        server.shutdown()


def test_zoom_drag_and_keys(opened):
    page = opened({"s3://b/a.mp3": Made(RUNS)})
    page.click("#zoom-in")
    click_timeline(page, 0.58)
    expect(page.locator("#playing")).to_have_text("Music, 00:10 to 00:11")
    box = page.locator("canvas").bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.98, box["y"] + 30)
    page.mouse.up()
    click_timeline(page, 0.8)
    expect(page.locator("#playing")).to_contain_text("Speech")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#playing")).to_contain_text("Music")


def test_a_large_archive_is_summed_whole_and_says_what_it_leaves_out(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(timelines, "ROOM_BYTES", 30_000)
    monkeypatch.setattr(summary, "MOST_STATIONS", 2)
    out = write_archive(tmp_path / "out", stations=4, days=3)
    page = opened()
    stations = cells(page, "stations")
    assert stations[0][0] == "2 other stations"
    assert sum(int(row[-1]) for row in stations) == len(airsift.query(out, "FROM recordings"))
    expect(page.locator("#recordings .note")).to_contain_text("holds the timelines of 26 of")
    page.fill("#recordings input", "CAMPUS 2020-01-03 23:00")
    assert [row[0] for row in cells(page, "recordings")] == ["campus/2020/01/03/23/archive.mp3"]
    page = opened(station="campus", until="2020-01-02")
    assert [(row[0], row[-1]) for row in cells(page, "stations")] == [("campus", "24")]


@pytest.mark.parametrize("made", [{}, {"/a.mp3": Made([], error="empty")}])
def test_nothing_labelled(opened, tmp_path, made):
    (tmp_path / "out/recordings").mkdir(parents=True)
    page = opened(made)
    expect(page.locator("#recordings")).to_be_hidden()
    assert "NaN" not in page.inner_text("main")
