"""Split a study's rows into training, validation and test sets."""

from renata.datasets.store import Dataset
from renata.errors import InputError
from renata.partition.build import build_partition
from renata.partition.population import study_rows
from renata.partition.spec import Study
from renata.stage import running


def main() -> None:
    with running() as stage:
        where = f"studies.{stage.key}"
        study = Study.parse(stage.params("studies", stage.key), where)
        try:
            facts = Dataset.named(study.dataset).facts()
            partition, report = build_partition(study_rows(study), facts, study)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        partition.save(stage.key)
        report.path(stage.key).write_text(report.model_dump_json(indent=2), "utf-8")
        print(report)


if __name__ == "__main__":
    main()
