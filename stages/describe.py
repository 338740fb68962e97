"""Collect the cell counts, curves and sheets that a study's report may share."""

from renata.partition.study import Study
from renata.study.describe import write_context
from renata.study.stage import running


def main() -> None:
    with running("describe") as stage:
        study = Study.parse(stage.settings["study"], f"studies.{stage.key}")
        target = stage.root / "reports" / stage.key / "context"
        write_context(stage.key, study, target, **stage.settings["parts"])


if __name__ == "__main__":
    main()
