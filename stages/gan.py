"""Train a StyleGAN on the study's training images, and on nothing else, or take one over."""

from pathlib import Path

from renata.generative.stylegan.borrowed import borrow_gan
from renata.generative.stylegan.spec import Gan
from renata.generative.stylegan.train import train_gan
from renata.partition.store import TRAIN
from renata.study.paths import study_folder
from renata.study.stage import running
from renata.study.work import checkpoint_folder, data_digest, training_partition, work_folder
from renata.training.device import claim_process


def main() -> None:
    with running("gan") as stage:
        study, out = stage.key, study_folder(stage.key) / "gan"
        partition = training_partition(stage, study)
        images, data = partition.dataset.images(), data_digest(partition)
        if source := stage.settings.get("generator"):
            stage.watch(Path(source))
            borrow_gan(Path(source), out, images.shape[1], data, stage.settings["any_rows"])
            return
        spec = Gan.parse(stage.settings["gan"], f"the gan section of {study}'s preset")
        rows = partition.part(TRAIN)["row"].to_numpy()
        stage.name_device(study)
        claim_process(spec.threads)
        any_length = spec.model_dump(exclude={"total_kimg", "snapshots"})
        finished = checkpoint_folder(stage, f"{study}/finished-gan", any_length, data)
        with work_folder(stage, f"{study}/gan", stage.settings, data) as work:
            train_gan(images, rows, spec, out, work, finished, data)


if __name__ == "__main__":
    main()
