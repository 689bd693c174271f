import json
import re
import shutil
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import airsift
from airsift.results.report import failures, months, recordings, summary
from tests.results.report_archive import (
    ARABIC,
    ARCHIVE,
    DOUBT,
    MARKUP,
    RUNS,
    write_audio,
)
from tests.support import needs
from tests.support.file_servers import plain_web_server, web_server
from tests.support.synthetic import Made, write_archive, write_tables

DASH = "\N{EN DASH}"

# The contrast of each cell's text with its background, and that background's luminance, by WCAG.
SHADES = """cells => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const luminance = (colour) => {
        pen.clearRect(0, 0, 1, 1);
        pen.fillStyle = colour;
        pen.fillRect(0, 0, 1, 1);
        const [r, g, b, alpha] = [...pen.getImageData(0, 0, 1, 1).data].map((c) => c / 255);
        const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
        return alpha ? 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) : NaN;
    };
    return cells.map((cell) => getComputedStyle(cell)).map((style) => {
        const [ink, back] = [style.color, style.backgroundColor].map(luminance);
        return [(Math.max(ink, back) + 0.05) / (Math.min(ink, back) + 0.05), back];
    });
}"""

# What is cut off, by the page's edge or by its own cell.
CUT_OFF = """all => all.filter((one) => one.offsetParent && (
    one.scrollWidth > one.clientWidth + 1 ||
    one.getBoundingClientRect().right > innerWidth)).map((one) => one.textContent)"""


@pytest.fixture(scope="module")
def tab():
    """One page for all tests, and the faults that it has seen."""
    needs.require("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, faults = browser.new_page(has_touch=True), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog))
        page.on("request", lambda r: r.resource_type in ("document", "media") or faults.append(r))
        expect.set_options(timeout=10_000)
        yield page, faults


@pytest.fixture
def opened(tab):
    """Opens a report at a place. Any script error, or request beyond its audio, fails."""
    page, faults = tab
    faults.clear()
    page.set_viewport_size({"width": 1100, "height": 800})
    page.emulate_media(media="screen", color_scheme="light")

    def open_report(report, **place):
        page.goto("about:blank")
        page.goto(report.as_uri() + f"#{urlencode(place)}" * bool(place))
        assert not re.search("NaN|undefined|null|Infinity", page.inner_text("main"))
        return page

    yield open_report
    assert not faults


def report_of(out, name="report", **options):
    airsift.report(out, out.parent / f"{name}.html", **options)
    return out.parent / f"{name}.html"


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    return write_tables(tmp_path_factory.mktemp("archive") / "out", ARCHIVE)


@pytest.fixture(scope="module")
def whole(archive):
    return report_of(archive, timezone="Europe/Paris", title=MARKUP)


@pytest.fixture(scope="module")
def selected(archive):
    """It starts inside a silence, and has only tables like those of an older release."""
    return report_of(archive, "part", station="old", recording="*.mp3", since="2020-03-10 09:10")


@pytest.fixture(scope="module")
def years(tmp_path_factory):
    """Fourteen months, with a share at which the week's scale once rounded to over 100 %."""
    made = {
        f"/in/{month}.mp3": Made(
            [("speech", talk), ("both", 3600 - talk)],
            "fm",
            f"{2020 + month // 12}-{month % 12 + 1:02}-01T{month + 10}:00Z",
        )
        for month, talk in enumerate([100, *range(1000, 2200, 100), 2910])
    }
    return report_of(write_tables(tmp_path_factory.mktemp("years") / "out", made))


@pytest.fixture(scope="module")
def audible(tmp_path_factory):
    """A report on audio in several places, and the name of each."""
    folder = tmp_path_factory.mktemp("audible")
    write_audio(folder)
    with plain_web_server(folder) as without_ranges:
        names = {
            "disk": str(folder / "a #1?.wav"),
            "bucket": "s3://bucket/a.wav",
            "no ranges": f"{without_ranges}/long.wav",
            "lost": str(folder / "lost.wav"),
        }
        made = dict.fromkeys(names.values(), Made(RUNS))
        names["bare"] = str(folder / "bare.aac")
        made[names["bare"]] = Made([("noise", 57), ("music", 3)])
        yield report_of(write_tables(folder / "out", made)), names


def rows(page, table):
    return page.locator(f"{table} tr").evaluate_all(
        "rows => rows.filter((row) => row.offsetParent)"
        ".map((row) => [...row.cells].map((cell) => cell.innerText.replace(/\\s+/g, ' ').trim()))"
    )


def found(page, query):
    page.fill("#recordings input", query)
    return page.locator("#found td:first-child :is(a, bdi)").all_inner_texts()


def point(page, fraction, target="#timeline"):
    page.locator(target).scroll_into_view_if_needed()
    box = page.locator(target).bounding_box()
    return box["x"] + fraction * box["width"], box["y"] + min(30, box["height"] / 2)


def place(page):
    fields = dict(parse_qsl(urlsplit(page.evaluate("location.href")).fragment))
    return {name: text if name == "recording" else float(text) for name, text in fields.items()}


def listen(page):
    """From now on the player notes the times at which it starts and pauses, in `times`."""
    player = page.locator("audio")
    player.evaluate(
        """audio => { audio.times = [];
            for (const type of ["playing", "pause"])
                audio.addEventListener(type, () => audio.times.push(audio.currentTime)) }"""
    )
    return player


def test_totals_by_station_week_and_tag(opened, whole):
    page = opened(whole)
    stations = {name: figures for name, _, *figures in rows(page, "#stations")}
    assert stations["Station"][:4] == [
        *("Any music", "Foreground music", "Any speech", "Women\u2019s share of talk")
    ]
    assert stations["fm"] == ["75.0 %", "58.3 %", "50.0 %", "25.0 %", "0.0 %", "1 h", "20"]
    week = {day: hours for day, *hours in rows(page, "#week")}
    assert (week["Fri"][22:], week["Sat"][:2]) == (["", "100"], ["50", ""])
    assert [(name, share, time) for name, _, share, time in rows(page, "#tags")[1:]] == [
        ("Female voice", "12.5 %", "7.5 min"),
        ("Male voice", "37.5 %", "22.5 min"),
        (ARABIC, "10.0 %", "6 min"),
        (MARKUP, "1.0 %", "36 s"),
        ("__proto__", "0.5 %", "18 s"),
    ]


def test_months_are_figures(opened, whole):
    page = opened(whole)
    music, foreground, women = (
        {name: figures for name, *figures in rows(page, f".scroll:nth-child({n})")}
        for n in (1, 2, 3)
    )
    assert music["Any music"] == ["Jan 2020", "Feb 2020", "Mar 2020", "All"]
    assert (music["fm"], music["old"]) == (["100.0", "50.0", "", "75.0"], ["", "", "64.2", "64.2"])
    assert foreground["fm"] == ["100.0", "16.7", "", "58.3"]
    assert women["fm"] == [DASH, "25.0", "", "25.0"]
    assert foreground["old"] == women["old"] == ["", "", DASH, DASH]
    page.select_option("#months select", label=ARABIC)
    tag = {name: figures for name, *figures in rows(page, "#months")}
    assert (tag["fm"], tag["old"]) == (["5.6", "14.4", "", "10.0"], ["", "", DASH, DASH])


def test_older_tables_show_no_false_zeros(opened, whole, years, tmp_path):
    page = opened(whole)
    assert ["old", "", "64.2 %", DASH, "47.5 %", DASH] in [r[:6] for r in rows(page, "#stations")]
    page.select_option("#tags select", label="old")
    expect(page.locator("#tags")).to_contain_text("labelled without tags")
    released = Path(__file__).parents[1] / "released/format-1/finished"
    for report in (years, report_of(shutil.copytree(released, tmp_path / "out"))):
        page = opened(report)
        figures = " ".join(page.locator("#totals, table").all_inner_texts())
        assert "any music" in figures
        assert not re.search("(?i)foreground|women", figures)
        expect(page.locator("#tags")).to_be_hidden()
        expect(page.locator("#unknown")).to_contain_text("did not tell voices apart")


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_the_highest_hour_has_the_strongest_shade_and_all_can_be_read(opened, years, whole, theme):
    page = opened(years)
    page.emulate_media(color_scheme=theme)
    [(_, paper)] = page.locator("body").evaluate_all(SHADES)
    assert (paper < 0.05) == (theme == "dark")
    page.select_option("#week-measure", label="Speech")
    cells = page.locator("#week td:not(:empty)")
    shades = sorted(zip(map(int, cells.all_inner_texts()), cells.evaluate_all(SHADES), strict=True))
    strengths = [abs(back - paper) for _, (_, back) in shades]
    assert len(strengths) == 14
    assert strengths == sorted(set(strengths))
    page = opened(whole)
    for measure in page.locator("#week-measure option").all_inner_texts():
        page.select_option("#week-measure", label=measure)
        coloured = page.locator("body, section, .shaded, .badge, .warning, button:not(.link)")
        assert all(contrast >= 4.5 for contrast, _ in coloured.evaluate_all(SHADES)), measure


def test_a_selection_is_stated_and_cuts_a_silence(opened, whole, selected):
    page = opened(whole)
    expect(page.locator("#scope")).to_be_hidden()
    assert rows(page, "#dead-air")[1] == [
        "old/10.mp3",
        "old",
        "2020-03-10 10:09:30",
        "09:30",
        "430 s",
    ]
    page = opened(selected)
    assert rows(page, "#dead-air")[1:] == [
        ["old/11.mp3", "old", "2020-03-10 09:10:00", "00:00", "400 s"]
    ]
    expect(page.locator("#scope")).to_have_text(
        "This report covers 1 of the archive\u2019s 26 recordings: those of station “old” with a "
        "path that ends in “*.mp3” that start at or after 2020-03-10 09:10."
    )
    expect(page.locator("#failures .note")).to_have_text(
        "Every recording that this report covers was read whole. "
        "The rest of the archive has 22 failed or partial recordings."
    )
    expect(page.locator("#doubt")).to_be_hidden()


def test_every_failure_can_be_reached_and_read(opened, whole):
    page = opened(whole)
    assert page.locator("summary").all_text_contents() == [
        "19 failed it has 200 channels; the limit is 128 (and others like it)",
        "2 partial 8.0 s of audio is lost or damaged, from 1.0 to 2.0 s, 5.0 to 6.0 s and in 2 "
        "more places (and others like it)",
        f"1 failed {MARKUP}",
        f"1 partial {DOUBT}",
    ]
    page.click("summary >> nth=0")
    page.click("#failures button")
    assert [(name, why) for name, _, _, why in rows(page, "details:first-child")[1:]] == [
        (f"fm/wide-{n}.wav", f"it has {n} channels; the limit is 128") for n in range(200, 219)
    ]
    assert "Rádio Łódź/um.ts partial" in [row[0] for row in rows(page, "#found")]


def test_air_times_in_doubt_are_stated(opened, whole):
    page = opened(whole)
    expect(page.locator("#doubt")).to_contain_text("later air times of 1 recording are in doubt")
    page.click("#doubt button")
    [(name, _, aired, *_)] = rows(page, "#found")[1:]
    assert name == "Rádio Łódź/dois.ts partial"
    assert aired == "2020-03-20 10:00:00 later air times in doubt"
    page.click("#found a")
    expect(page.locator("#damage")).to_contain_text(DOUBT)


def test_search(opened, whole):
    page = opened(whole)
    old, radio = ["old/11.mp3", "old/10.mp3"], ["Rádio Łódź/dois.ts", "Rádio Łódź/um.ts"]
    wide, tagged, none = ["fm/wide-217.wav"], ["fm/a.mp3"], []
    expected = {
        **dict.fromkeys(["10 March", "Mar 10th, 2020", "2020-03-10", "tuesday OLD"], old),
        **dict.fromkeys(["radio", "RA\u0301DIO lodz", "partial", "damaged march 2020"], radio),
        **dict.fromkeys(["failed 217", "217 channels"], wide),
        **dict.fromkeys([ARABIC, "female voice", "31 January"], tagged),
        **dict.fromkeys(["1 January", "archive", "/elsewhere/um.ts"], none),
        "/my archive/Rádio Łódź/um.ts": radio[1:],
        ' "/my archive/Rádio Łódź/um.ts" ': radio[1:],
        "file:///my%20archive/R%C3%A1dio%20%C5%81%C3%B3d%C5%BA/um.ts": radio[1:],
        "Z:\\Rádio Łódź\\um.ts": radio[1:],
        "archive/old/": old,
    }
    assert {query: found(page, query) for query in expected} == expected


def test_names_stay_text(opened, whole):
    page = opened(whole, recording=MARKUP)
    sections = ("#stations", "#months", "#series", "#tags", "#dead-air", "#failures", "#found")
    for where in ("h1", "#viewer h3", *sections):
        expect(page.locator(where)).to_contain_text(MARKUP)
    page = opened(whole, recording=f"no {MARKUP}")
    expect(page.locator("#not-held")).to_have_text(f"This page holds no timeline of no {MARKUP}.")
    assert page.locator("img").count() == 0


def test_tags_have_rows_in_the_timeline(opened, whole):
    page = opened(whole, recording="fm/a.mp3", at=2010)
    names = ["Female voice", "Male voice", ARABIC, MARKUP, "__proto__"]
    assert page.locator("#timeline .tag").all_inner_texts() == names
    stretch = page.locator("#timeline .tag path").nth(2).evaluate("p => p.getBBox()['x']")
    assert stretch == pytest.approx(1700 / 3600)
    assert page.locator("#chosen > *").all_inner_texts() == [
        "Both, 30:00 to 40:00",
        "Aired 2020-02-01 00:00:00 to 00:10:00",
        "Lasts 10 min",
        "Confidence 80 %",
        "Music 6 dB under the talk",
        "Female voice, 30:00 to 37:30, confidence 90 %",
        f"{ARABIC}, 28:20 to 34:20, confidence 65 %",
        f"{MARKUP}, 33:20 to 33:56, confidence 90 %",
    ]


def test_the_address_keeps_the_recording_and_the_place(opened, whole):
    page = opened(whole)
    page.click("#found a:text('old/10.mp3')")
    page.mouse.click(*point(page, 0.98))
    page.click("#zoom-in")
    before = page.inner_text("#viewer .rows"), page.inner_text("#chosen")
    assert place(page)["to"] - place(page)["from"] == pytest.approx(300, abs=0.02)
    assert "Silence, 09:30 to 10:00" in before[1]
    page.click("text=Next recording")
    expect(page.locator("#viewer h3")).to_have_text("old/11.mp3")
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(page.locator("#viewer h3")).to_have_text("old/10.mp3")
        assert (page.inner_text("#viewer .rows"), page.inner_text("#chosen")) == before
    expect(page.locator("#timeline")).to_be_in_viewport()


def test_print_and_phone_cut_off_no_column(opened, whole, years):
    for report in (whole, years):
        page = opened(report)
        page.emulate_media(media="screen")
        page.set_viewport_size({"width": 360, "height": 700})
        assert page.locator("section, :is(.list, #week) td").evaluate_all(CUT_OFF) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.emulate_media(media="print", color_scheme="dark")
        page.set_viewport_size({"width": 700, "height": 1000})  # A4, less its margins
        page.locator("details").evaluate_all("all => all.forEach((one) => (one.open = true))")
        assert page.locator("section, .scroll, th, td, #totals b").evaluate_all(CUT_OFF) == []
        assert page.locator("body").evaluate("b => getComputedStyle(b).color") == "rgb(27, 34, 43)"
        assert [len(row) for row in rows(page, "#week")] == [25] * 8
    assert [row[-1] for row in rows(page, "#months")[::2]] == ["2020", "2021"]
    page.emulate_media(media="screen")
    page.get_by_role("button", name="2020").click()
    assert [row[:3] for row in rows(page, "#months")] == [
        ["Any music", "Jan 2020", "Feb 2020"],
        ["fm", "97.2", "72.2"],
    ]


def test_figures_by_mouse_finger_and_keyboard(opened, whole):
    page = opened(whole)
    tip, lane = page.locator("#tip"), "#series svg[aria-label*='of fm']"
    page.mouse.move(*point(page, 0.002, lane))
    expect(tip).to_have_text("fm, Fri 31 Jan 2020Music 100.0 % (30 min)")
    page.press(lane, "ArrowRight")
    expect(tip).to_have_text("fm, Sat 1 Feb 2020Speech 50.0 % (15 min)Both 50.0 % (15 min)")
    page.press("#week table", "ArrowDown")
    expect(tip).to_have_text("Tue 00:00Nothing recorded")
    page.keyboard.press("Escape")
    expect(tip).to_be_hidden()
    page.tap("#stations svg[aria-label$='of fm']")
    expect(tip).to_be_visible()
    expect(tip).to_contain_text("Music 50.0 % (30 min)")
    page.touchscreen.tap(*point(page, 0.9))
    expect(page.locator("#chosen")).to_contain_text("Aired 2020-03-20 10:00:30 to 10:01:00")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("ArrowLeft")
    expect(page.locator("#chosen")).to_contain_text(re.compile("Speech, 00:00.*Confidence 90 %"))


def test_pinch_drag_and_keys_move_the_timeline(opened, whole):
    page = opened(whole, recording="fm/a.mp3")
    screen = page.context.new_cdp_session(page)

    def touch(event, *fractions):
        points = [dict(zip("xy", point(page, f), strict=True)) for f in fractions]
        screen.send("Input.dispatchTouchEvent", {"type": event, "touchPoints": points})

    touch("touchStart", 0.2, 0.3)
    touch("touchMove", 0.15, 0.35)
    touch("touchMove", 0.05, 0.45)
    touch("touchEnd")
    # The fingers are four times as far apart, round the same moment: 900 s.
    assert place(page) == pytest.approx({"recording": "fm/a.mp3", "from": 675, "to": 1575}, abs=9)
    page.mouse.move(*point(page, 0.75))
    page.mouse.down()
    page.mouse.move(*point(page, 0.25))
    page.mouse.up()
    page.keyboard.press("-")
    assert place(page) == pytest.approx({"recording": "fm/a.mp3", "from": 675, "to": 2475}, abs=9)


def test_a_click_plays_to_the_end_of_its_segment(opened, audible):
    report, names = audible
    page = opened(report, recording=names["disk"])
    player = listen(page)
    page.mouse.click(*point(page, 10.6 / 20))
    expect(player).to_have_js_property("times.length", 2)
    start, end = player.evaluate("audio => audio.times")
    assert 10.5 <= start <= end
    assert 11 <= end < 15
    expect(page.locator("#audio-note")).to_be_hidden()


def test_dead_air_opens_zoomed_and_plays_from_just_before(opened, whole, audible):
    page = opened(whole)
    page.click("#dead-air a:text('old/10.mp3')")
    assert place(page) == {"recording": "old/10.mp3", "from": 527, "to": 600, "at": 570}
    expect(page.locator("#timeline .axis")).to_contain_text("10:09:30\n09:30")
    report, names = audible
    page = opened(report)
    player = listen(page)
    page.locator("#dead-air").get_by_text(names["disk"]).click()
    expect(player).to_have_js_property("times.length", 1)
    assert 6 <= player.evaluate("audio => audio.times[0]") < 10
    page.reload()
    page.locator("#viewer h3").click()  # a browser plays only after a gesture
    player.evaluate("audio => audio.play()")
    assert 11 <= player.evaluate("audio => audio.currentTime") < 15


@pytest.mark.parametrize(
    ("where", "why"),
    [
        ("no ranges", "does not answer range requests"),
        ("bare", "cannot start at 00:58, because this browser takes it to end at"),
        ("bucket", "--audio-url"),
        ("lost", "out of reach"),
    ],
)
def test_audio_that_cannot_be_reached_is_explained_and_not_played(opened, audible, where, why):
    report, names = audible
    page = opened(report, recording=names[where])
    page.mouse.click(*point(page, 0.975))
    expect(page.locator("#audio-note")).to_contain_text(why)
    assert page.locator("audio").evaluate("audio => audio.played.length") == 0


def test_audio_plays_from_the_address_given_and_another_length_is_noted(opened, audible, tmp_path):
    made = {"s3://bucket/a #1?.wav": Made([("speech", 10), ("music", 30)])}
    with web_server(audible[0].parent, busy_at_first=0) as url:
        page = opened(report_of(write_tables(tmp_path / "out", made), audio_url=url))
        player = listen(page)
        page.mouse.click(*point(page, 0.3))
        expect(player).to_have_js_property("times.length", 1)
        assert 11.5 < player.evaluate("audio => audio.times[0]") < 16
        expect(page.locator("#audio-note")).to_contain_text("to last 00:20, not 00:40")


def test_a_large_archive_is_summed_whole_and_says_what_it_leaves_out(opened, tmp_path, monkeypatch):
    monkeypatch.setattr(recordings, "TIMELINE_BYTES", 30_000)
    monkeypatch.setattr(recordings, "FAILURE_BYTES", 3000)
    monkeypatch.setattr(summary, "MOST_STATIONS", 2)
    monkeypatch.setattr(failures, "MOST_CAUSES", 1)
    monkeypatch.setattr(months, "MOST_TAGS", 1)
    made = {f"/archive/{n}.mp3": Made([], error=f"'{n}.mp3' is empty") for n in range(100)}
    made["/archive/rare.mp3"] = Made([], error="it has no sound")
    made["/archive/tagged.mp3"] = Made(RUNS, tags=[("ident", 0, 1), ("advert", 0, 9)])
    out = write_tables(write_archive(tmp_path / "out", stations=4, days=3), made)
    page = opened(report_of(out))
    _, *stations = rows(page, "#stations")
    assert stations[0][0] == "3 other stations"
    assert sum(int(row[-1]) for row in stations) == len(airsift.query(out, "FROM recordings"))
    listed = json.loads(page.text_content("#data"))["recordings"]
    assert 20_000 < len(json.dumps(listed, separators=(",", ":"))) < 33_000
    held = sum("segments" in entry for entry in listed)
    expect(page.locator("#recordings > .note")).to_contain_text(f"holds the timelines of {held} of")
    expect(page.locator("#failures")).to_contain_text("Other causes")
    expect(page.locator("#failures .note")).to_contain_text("This page names the latest")
    expect(page.locator("#tags")).to_contain_text("shows 1 of the 2 tags")
    # With no voice tags anywhere, a station without the class is one where it was not heard.
    assert rows(page, "#tags")[1:] == [["advert", "", "<0.1 %", "9 s"]]
    assert found(page, "no sound") == ["rare.mp3"]
    assert found(page, "CAMPUS 2020-01-03 23:00") == ["campus/2020/01/03/23/archive.mp3"]


def test_failed_files_alone_keep_their_air_times(opened, tmp_path):
    made = {
        "/in/a.mp3": Made([], "fm", "2020-03-10T09:00Z", "the file is empty"),
        "/in/b.mp3": Made([], "fm", "2020-03-12T09:00Z", "the file is empty"),
    }
    page = opened(report_of(write_tables(tmp_path / "out", made)))
    expect(page.locator("#subtitle")).to_contain_text("10 March 2020 to 12 March 2020")
    first = ["b.mp3 failed", "fm", "2020-03-12 09:00:00", "the file is empty", DASH]
    assert rows(page, "#found")[1] == first
    expect(page.locator("#viewer")).to_be_hidden()


def test_no_recordings(opened, tmp_path):
    (tmp_path / "out/recordings").mkdir(parents=True)
    page = opened(report_of(tmp_path / "out"))
    expect(page.locator("#stations")).to_contain_text("There are no recordings yet.")
    expect(page.locator("#recordings")).to_be_hidden()
