"""How pictures become a frozen backbone's features: as asked for, and as it was done."""

from typing import ClassVar

from pydantic import BaseModel, Field

from renata.spec import Kind, Spec


class Embed(Spec):
    """An entry of `embed` in params.yaml."""

    kind: ClassVar[Kind] = "features"

    dataset: str  # of images
    backbone: str = "vit_small_patch14_dinov2.lvd142m"
    size: int | None = Field(None, ge=16, le=1024)  # unset is the backbone's own
    bfloat16: bool = True  # where the hardware has it


class Embedding(BaseModel):
    """How packed pictures became features, so that `predict` can repeat it."""

    backbone: str  # timm's name, and after an @ the commit of its weights
    size: int  # what the backbone was shown
    packed_size: int
    bfloat16: bool

    def __str__(self) -> str:
        return f"{self.backbone} at {self.size} px, in {'bfloat16' if self.bfloat16 else 'float32'}"
