"""Edit generated images into a study's excluded cells."""

import torch

from renata.errors import InputError
from renata.generative.editing.classifiers import fit_image_classifiers
from renata.generative.editing.edit import Editor
from renata.generative.editing.fill import fill_cells, wanted_counts
from renata.generative.editing.spec import Augment
from renata.generative.stylegan.networks import Generator
from renata.study.outputs import data_digest, load_partition
from renata.study.paths import study_folder
from renata.study.stage import running
from renata.training.device import best_device, claim_process
from renata.training.recipe import Recipe


def main() -> None:
    with running("augment") as stage:
        where, folder = f"augment.{stage.key}", study_folder(stage.key)
        spec = Augment.parse(stage.settings["augment"], where)
        partition = load_partition(stage.key)
        stage.name_device(stage.key)
        generator = Generator.load(folder / "gan/generator.safetensors").to(best_device())
        try:
            wanted_counts(partition, spec)  # refuses a hopeless edit before anything is trained
            print("Training C1 on real images", flush=True)
            recipe, data = Recipe.model_validate(stage.settings["recipe"]), data_digest(partition)
            claim_process(recipe.threads)
            with stage.work_folder(f"{stage.key}/augment", stage.settings, data) as work:
                c1 = fit_image_classifiers(partition, recipe, spec.hold, spec.seed, work)
                torch.manual_seed(spec.seed)
                editor = Editor(generator, c1, spec)
                record = fill_cells(editor, partition, folder / "augmented", folder / "edits")
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        for cell in record.cells:
            print(f"{cell.label} / {cell.group}: kept {cell.kept:,} of {cell.tried:,} edits")
            if cell.kept < cell.wanted:
                print(f"warning: {cell.wanted:,} were wanted. Raise {where}.max_rounds")


if __name__ == "__main__":
    main()
