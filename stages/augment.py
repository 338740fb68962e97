"""Edit generated images into a study's excluded cells."""

import torch

from renata.device import best_device
from renata.errors import InputError
from renata.generative.editing.editor import Editor
from renata.generative.editing.filling import fill_cells, wanted_counts
from renata.generative.editing.image_classifiers import fit_image_classifiers
from renata.generative.editing.spec import Augment
from renata.generative.stylegan.generator import Generator
from renata.partition.store import Partition, study_folder
from renata.stage import running
from renata.training.recipe import checked_recipe
from renata.training.work import work_folder


def main() -> None:
    with running() as stage:
        where, folder = f"augment.{stage.key}", study_folder(stage.key)
        spec = Augment.parse(stage.params("augment", stage.key), where)
        partition = Partition.load(stage.key)
        generator = Generator.load(folder / "gan/generator.safetensors").to(best_device())
        try:
            wanted_counts(partition, spec)  # refuses a hopeless edit before anything is trained
            print("Training C1 on real images", flush=True)
            recipe = checked_recipe(stage.key)
            with work_folder(f"{stage.key}/augment", partition, (recipe, spec)) as work:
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
