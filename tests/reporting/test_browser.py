"""The pages in Chromium, opened as local files. A script added to a copy reports what it sees."""

import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pytest

from renata.reporting.study import StudyResults

CHROMIUM = shutil.which("chromium")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="no chromium on PATH")]

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --allow-file-access-from-files --dump-dom"
)
# A window can't be as narrow as a phone, but a frame can.
FRAME = """<!doctype html><meta charset="utf-8"><body>
<script>
function look(document) {{ {script} }}
function report(frame) {{
  const answer = document.body.appendChild(document.createElement("pre"));
  answer.textContent = JSON.stringify(look(frame.contentDocument));
}}
</script>
<iframe src="{page}" width="{width}" height="800" onload="report(this)"></iframe>"""


def seen(page: Path, script: str, scratch: Path, width: int = 1200) -> Any:
    frame = scratch / "frame.html"
    frame.write_text(FRAME.format(page=page.as_uri(), script=script, width=width), "utf-8")
    flags = [*FLAGS.split(), f"--user-data-dir={scratch / 'profile'}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")  # Chromium won't start as root without it
    command = [str(CHROMIUM), *flags, frame.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    [answer] = re.findall("<pre>(.*)</pre>", dom)
    return json.loads(html.unescape(answer))


def test_the_slider_reorders_the_runs(eyes: StudyResults, tmp_path: Path) -> None:
    script = """
    const slider = document.getElementById("alpha");
    return [slider.value, slider.min, slider.max].map((value) => {
      slider.value = value;
      slider.dispatchEvent(new Event("input"));
      const rows = [...document.querySelectorAll("#ranking li")];
      const text = (row, part) => row.querySelector(part).textContent;
      return [
        document.getElementById("alpha-value").textContent,
        rows.map((row) => [row.dataset.run, text(row, ".gain b"), text(row, ".outcome")]),
      ];
    });"""
    stops = dict(seen(eyes.folder / "index.html", script, tmp_path))
    assert list(stops) == ["0.5", "0", "1"]
    outcomes = {entry.name: found.outcome for entry, found in eyes.main.verdicts.items()}
    for alpha, rows in stops.items():
        found = {e.name: eyes.main.gain(e, float(alpha)) for e in eyes.main.ranked}
        order = sorted(found, key=lambda run: -found[run].value)
        assert [run for run, _, _ in rows] == order
        for run, gain, outcome in rows:
            points = 100 * found[run].value
            assert float(gain.replace("−", "-")) == pytest.approx(points, abs=0.051)
            assert outcome == outcomes[run]
    assert stops["0"][-1][0] == stops["1"][0][0] == "renata"


@pytest.mark.parametrize("width", [360, 1300])
@pytest.mark.parametrize("study", ["", "eyes", "awkward"])
def test_a_page_fits_and_loads_its_pictures(
    reports: Path, tmp_path: Path, study: str, width: int
) -> None:
    script = """
    document.querySelectorAll("details").forEach((details) => { details.open = true; });
    const page = document.documentElement;
    return {
      overflow: page.scrollWidth - page.clientWidth,
      broken: [...document.images].filter((image) => !image.naturalWidth).length,
    };"""
    found = seen(reports / study / "index.html", script, tmp_path, width)
    assert found == {"overflow": 0, "broken": 0}
