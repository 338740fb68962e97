"""How a study's networks are built and trained: the `train` section of a preset."""

from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from renata.spec import Kind, Spec

OptimizerName = Literal["adam", "adamw", "sgd"]
Sampling = Literal["rows", "groups", "cells"]
TABLE_NETWORKS = ("mlp", "embedding", "concat")


class AdversaryRecipe(Spec):
    reads: Literal["logits", "softmax", "features"] = "logits"
    hidden: list[PositiveInt] = []
    optimizer: OptimizerName = "adam"
    lr: PositiveFloat = 0.01
    pretrain_epochs: NonNegativeInt = 0
    # First epochs that are never kept. Until the two players settle, the objective is lowest
    # whenever the adversary happens to lag, which says nothing about the classifier.
    burn_in: NonNegativeInt = 0


class Recipe(Spec):
    network: str  # one of TABLE_NETWORKS, small_cnn, or any name that timm knows
    hidden: list[PositiveInt] = []  # fully connected layers before the output
    embedding_size: PositiveInt = 4
    numbers: Literal["standardised", "categories", "shared_deciles"] = "standardised"
    pretrained: bool = True
    image_size: PositiveInt | None = None  # unset is the packed size, or a ViT's own
    flip: bool = True

    optimizer: OptimizerName = "adam"  # sgd has Nesterov momentum 0.9
    lr: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0
    schedule: Literal["constant", "plateau", "one_cycle"] = "constant"
    batch_size: PositiveInt = 64
    sampling: Sampling = "rows"  # or equal numbers from each group or cell in every batch
    epochs: PositiveInt = 10
    steps_per_epoch: PositiveInt | None = None  # unset is one pass over the rows
    patience: PositiveInt | None = None  # epochs without a lower validation loss before stopping
    keep: Literal["lowest_validation_loss", "last"] = "lowest_validation_loss"
    adversary: AdversaryRecipe = AdversaryRecipe()
    equal_priors: bool = True  # where the test weighs the labels equally, decide as if all did

    threads: PositiveInt = 1  # per model; a param because it changes the rounding
    mixed_precision: bool = True  # where the hardware has bfloat16; not for embedding or concat

    @property
    def kind(self) -> Kind:
        return "table" if self.network in TABLE_NETWORKS else "images"

    @property
    def is_linear_head(self) -> bool:
        return self.network == "mlp" and not self.hidden

    def reads(self, kind: Kind) -> bool:
        """The networks for tables read features too."""
        return self.kind == ("table" if kind == "features" else kind)
