"""Typed sections of params.yaml. Each lives beside the code that it configures."""

from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from renata.errors import InputError, nearest


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        if isinstance(values, dict) and cls.model_config.get("extra") != "allow":
            for key in values:
                if key not in cls.model_fields:
                    hint = nearest(str(key), cls.model_fields)
                    advice = f"did you mean '{hint}'?" if hint else "remove it"
                    raise ValueError(f"unknown key '{key}': {advice}")
        return values

    @classmethod
    def parse(cls, values: Any, where: str) -> Self:
        """Validate the section at the dotted key `where`, naming every fault by its full key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = [
                f"params.yaml, {'.'.join(filter(None, [where, *map(str, fault['loc'])]))}: "
                + fault["msg"].removeprefix("Value error, ")
                for fault in error.errors()
            ]
            raise InputError("\n".join(faults)) from None


class _TextLoader(yaml.BaseLoader):
    """Scalars stay text for the schema to type. YAML 1.1 would make `no` False and `1e-3` text."""

    def construct_scalar(self, node: Any) -> Any:
        is_null = node.style is None and node.value in ("", "~", "null")
        return None if is_null else node.value


def read_params(path: Path = Path("params.yaml")) -> dict[str, Any]:
    try:
        with path.open("rb") as stream:
            return yaml.load(stream, _TextLoader) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot read {path}: {error}") from None
