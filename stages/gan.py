"""Train a StyleGAN on the study's training images, and on nothing else."""

from renata.generative.stylegan.spec import Gan
from renata.generative.stylegan.train import train_gan
from renata.partition.store import TRAIN
from renata.pipeline.paths import study_folder
from renata.pipeline.stage import running
from renata.pipeline.work import data_digest, training_partition, work_folder
from renata.training.device import claim_process


def main() -> None:
    with running("gan") as stage:
        study = stage.key
        spec = Gan.parse(stage.settings["gan"], f"the gan section of {study}'s preset")
        partition = training_partition(stage, study)
        images = partition.dataset.images()
        rows = partition.part(TRAIN)["row"].to_numpy()
        stage.name_device(study)
        claim_process(spec.threads)
        with work_folder(stage, f"{study}/gan", stage.settings, data_digest(partition)) as work:
            train_gan(images, rows, spec, study_folder(study) / "gan", work)


if __name__ == "__main__":
    main()
