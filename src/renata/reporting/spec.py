"""The `report` section of params.yaml."""

from typing import Annotated

from pydantic import Field

from renata.spec import Spec

FINDINGS = "paper-findings"  # the one folder in reports/ that is not a study's


class Report(Spec):
    # CAI's weights on the gap. The first is the one that the finding and the slider start from.
    alphas: list[Annotated[float, Field(ge=0, le=1)]] = Field(default=[0.5, 0.75], min_length=1)
