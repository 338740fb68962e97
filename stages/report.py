"""Write a study's page, in HTML and in Markdown."""

import hashlib
import json
from pathlib import Path

from renata.reporting.page import study_page
from renata.reporting.papers.hook import Papers
from renata.reporting.render import write_pages
from renata.reporting.spec import Report
from renata.reporting.study import StudyResults
from renata.study.stage import running


def main() -> None:
    with running("report") as stage:
        report = Report.parse(stage.settings["report"], "report")
        folder = stage.root / "reports" / stage.key
        study = StudyResults.load(folder, report.alphas, report.about(stage.key))
        page = study_page(study, Papers())
        write_pages(page, study.folder)

        # The overview depends on this file, so it is rebuilt whenever a page changes.
        digest = hashlib.sha256((study.folder / "README.md").read_bytes()).hexdigest()
        headline = Path("data/headlines") / f"{stage.key}.json"
        headline.parent.mkdir(parents=True, exist_ok=True)
        headline.write_text(json.dumps({"finding": page.finding, "page": digest}), "utf-8")


if __name__ == "__main__":
    main()
