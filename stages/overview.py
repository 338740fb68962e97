"""Write the page that lists every study that has a report."""

from renata.reporting.overview import write_overview
from renata.reporting.papers.hook import Papers
from renata.reporting.spec import Report
from renata.study.stage import running


def main() -> None:
    with running("overview", keyed=False) as stage:
        report = Report.parse(stage.settings["report"], "report")
        write_overview(stage.root / "reports", report.alphas, Papers(), report.studies)


if __name__ == "__main__":
    main()
