"""Train a StyleGAN on the study's training images, and on nothing else."""

import json
from pathlib import Path

from renata.errors import InputError
from renata.generative.stylegan.spec import Gan, check_size
from renata.generative.stylegan.train import train_gan
from renata.partition.store import TRAIN
from renata.pipeline.paths import load_partition, study_folder
from renata.pipeline.stage import running
from renata.pipeline.work import work_folder


def main() -> None:
    with running() as stage:
        study = stage.key
        values = json.loads((Path("data/checked") / study / "gan.json").read_bytes())
        spec = Gan.parse(values, f"the gan section of {study}'s preset")
        partition = load_partition(study)
        if partition.facts.kind != "images":
            raise InputError(f"augment.{study}: only images can be generated. Remove this entry.")
        if partition.facts.splits > 1:
            raise InputError(
                f"augment.{study}: one GAN cannot serve several splits, since it would have seen "
                f"their held-out images. Set studies.{study}.split.splits to 1."
            )
        images = partition.dataset.images()
        check_size(images.shape[1], partition.facts.dataset)
        rows = partition.part(TRAIN)["row"].to_numpy()
        with work_folder(f"{study}/gan", partition, spec) as work:
            train_gan(images, rows, spec, study_folder(study) / "gan", work)


if __name__ == "__main__":
    main()
