"""Draws docs/report.png from invented tables: python -m tests.results.report_picture"""

import shutil
import tempfile
from pathlib import Path

import duckdb
from playwright.sync_api import sync_playwright

import airsift
from tests.support.synthetic import write_archive, write_part

_TAGS = """
    WITH drawn AS (
        SELECT *, hash(recording, start_s) % 1000 / 1000 AS draw,
               0.25 + hash(station) % 25 / 100 + month(aired_at) / 150 AS women
        FROM read_parquet(?))
    SELECT *, if(draw < women, 'female_voice', 'male_voice') AS tag
    FROM drawn WHERE label IN ('speech', 'both')
    UNION ALL SELECT *, 'singing' FROM drawn WHERE label = 'music' AND draw < 0.6
    UNION ALL SELECT *, 'phone-in' FROM drawn WHERE label = 'speech' AND draw BETWEEN 0.3 AND 0.4"""


def add_tags(out):
    """To each part of a synthetic archive."""
    for segments in sorted(Path(out, "segments").glob("*.parquet")):
        tags = duckdb.sql(_TAGS, params=[str(segments)]).to_arrow_table()
        write_part(out, "tags", segments.stem.removeprefix("part-"), tags)
    return out


def main():
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        out = add_tags(write_archive(f"{scratch}/out", days=365, first_day="2023-01-01"))
        report = Path(scratch, "report.html")
        airsift.report(out, report, title="Airtime report (invented data)")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 800})
        page.goto(report.as_uri())
        top = {"x": 0, "y": 0, "width": 1100, "height": page.locator("#week").bounding_box()["y"]}
        page.screenshot(
            path=Path(__file__).parents[2] / "docs/report.png", full_page=True, clip=top
        )


if __name__ == "__main__":
    main()
