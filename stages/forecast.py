"""Score held-out rows, to stand in for the cells that training lacks, if a study needs that."""

from renata.io.atomic import replacing
from renata.study.outputs import data_digest, load_partition
from renata.study.paths import STAND_INS, study_folder
from renata.study.stage import mark_if_empty, running


def main() -> None:
    with running("forecast") as stage, replacing(study_folder(stage.key) / "forecast") as folder:
        partition = load_partition(stage.key)
        if not partition.facts.is_forecast:
            mark_if_empty(folder)
            return
        # Imported here, since most studies need no torch for this stage.
        from renata.study.training.stand_ins import stand_ins
        from renata.training.device import claim_process
        from renata.training.recipe import Recipe

        stage.choose_device(stage.key, partition.facts.kind)
        claim_process(threads=1)
        recipe, data = Recipe.model_validate(stage.settings["recipe"]), data_digest(partition)
        with stage.work_folder(f"{stage.key}/forecast", stage.settings, data) as work:
            scores = stand_ins(partition, recipe, stage.settings["seeds"], work)
            scores.to_parquet(folder / STAND_INS, index=False)


if __name__ == "__main__":
    main()
