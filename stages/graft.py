"""Add a share of an edit's change to real images, for the runs that train on such grafts."""

import shutil

from renata.study.paths import study_folder
from renata.study.stage import Stage, mark_if_empty, running

PARTS = ("grafted", "reversed", "grafts")


def main() -> None:
    with running("graft") as stage:
        for part in PARTS:
            shutil.rmtree(folder := study_folder(stage.key) / part, ignore_errors=True)
            folder.mkdir(parents=True)
        if stage.settings:
            graft(stage)
        for part in PARTS:
            mark_if_empty(study_folder(stage.key) / part)


def graft(stage: Stage) -> None:
    # Imported here, since a study without grafts needs no torch for this stage.
    from renata.generative.editing.projection import Projector
    from renata.generative.stylegan.realism import Features
    from renata.generative.stylegan.spec import RANDOM_FEATURES
    from renata.study.augmentation.editor import editing
    from renata.study.augmentation.grafts import fill_with_grafts

    with editing(stage) as (editor, partition, recipe):
        project = Projector(editor.generator, recipe.mixed_precision)
        # Not the preset's features: a pretrained network is nearly blind to pigment.
        features = Features(RANDOM_FEATURES, partition.dataset.images().shape[1])
        kinds, folder = stage.settings["kinds"], study_folder(stage.key)
        cells = fill_with_grafts(editor, project, partition, features, kinds, folder)
    for cell in cells:
        print("{label} / {group}: {count:,} grafts of strength {strength:g}".format(**cell))
        if cell["failed"]:
            print("The augmentation failed: they are no nearer that cell than copies would be.")


if __name__ == "__main__":
    main()
