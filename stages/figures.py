"""Draw a study's figures."""

from renata.reporting.figures.results import write_figures
from renata.reporting.spec import Report
from renata.reporting.study import StudyResults
from renata.study.stage import running


def main() -> None:
    with running("figures") as stage:
        report = Report.parse(stage.settings["report"], "report")
        folder = stage.root / "reports" / stage.key
        study = StudyResults.load(folder, report.alphas)
        write_figures(study)


if __name__ == "__main__":
    main()
