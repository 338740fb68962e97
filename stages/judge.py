"""Count the edits that landed in their cell. Only the report reads this."""

from renata.generative.editing.judge import fit_judge, judge_edits
from renata.generative.editing.measures import fixed_measures
from renata.ita.spec import Ita
from renata.partition.spec import Study
from renata.partition.store import Partition, load_synthetic, study_folder
from renata.stage import running
from renata.training.recipe import checked_recipe
from renata.training.work import work_folder


def main() -> None:
    with running() as stage:
        study = Study.parse(stage.params("studies", stage.key), f"studies.{stage.key}")
        ita = stage.params("ita").get(study.dataset)
        partition, folder = Partition.load(stage.key), study_folder(stage.key)
        is_phantom = partition.dataset.facts().synthetic
        measures = fixed_measures(study, ita and Ita.parse(ita, f"ita.{study.dataset}"), is_phantom)
        rows, images = load_synthetic(stage.key)

        print("Training the judge on real images of every cell", flush=True)
        recipe = checked_recipe(stage.key)
        with work_folder(f"{stage.key}/judge", partition, recipe) as work:
            judge = fit_judge(partition, recipe, work)
        synthetic = (rows[["label", "group"]].to_numpy(), images)
        judgement = judge_edits(judge, partition, synthetic, folder / "edits", measures)

        (folder / "judged").mkdir(exist_ok=True)
        (folder / "judged/about.json").write_text(judgement.model_dump_json(indent=2), "utf-8")
        for found in judgement.verdicts:
            print(f"{found.label} / {found.group}, {found.images}: {found.in_cell:.0%} in the cell")


if __name__ == "__main__":
    main()
