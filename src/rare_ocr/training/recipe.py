"""A training recipe, as read from TOML. docs/training.md describes every setting."""

import json
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from rare_ocr.common.errors import RareError
from rare_ocr.common.file_io import read_text
from rare_ocr.model.architecture import Architecture
from rare_ocr.model.archive import load_model
from rare_ocr.synthesis.kinds import KINDS

Fraction = Annotated[float, Field(ge=0, le=1)]


class RecipeSection(BaseModel):
    """A table of a recipe. Its TOML keys are the aliases, where given; Python callers pass the field names."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_by_name=True)

    def serialize_settings(self) -> dict[str, Any]:
        """Return JSON-compatible values by dotted TOML key, without `network`."""
        settings: dict[str, Any] = {}
        for name, value in json.loads(self.model_dump_json(exclude={"architecture"})).items():
            key = str(type(self).model_fields[name].validation_alias or name)
            section = getattr(self, name)
            if isinstance(section, RecipeSection):
                settings |= {f"{key}.{inner_key}": item for inner_key, item in section.serialize_settings().items()}
            else:
                settings[key] = value
        return settings


class RealDatasetConfig(RecipeSection):
    path: Path
    cased: bool = True
    punctuated: bool = True
    repeat: PositiveInt = 1


class DataConfig(RecipeSection):
    batch_size: PositiveInt = Field(default=192, validation_alias="batch")
    replay_factor: PositiveInt = Field(default=1, validation_alias="replay")
    replay_steps: PositiveInt = 1000
    width_weights: dict[int, PositiveFloat] = Field(default={}, validation_alias="widths")
    fonts: tuple[Path, ...] = ()
    backgrounds: tuple[Path, ...] = ()
    real_datasets: tuple[RealDatasetConfig, ...] = Field(default=(), validation_alias="real")
    real_fraction: Fraction = Field(default=0.2, validation_alias="real_share")
    joined_fraction: Fraction = Field(default=0.0, validation_alias="joined_share")
    kind_weights: dict[str, NonNegativeFloat] = Field(default={}, validation_alias="kinds")
    augment: bool = True
    validation_datasets: tuple[Path, ...] = Field(default=(), validation_alias="validation")

    @field_validator("kind_weights")
    @classmethod
    def _check_kinds(cls, kind_weights: dict[str, float]) -> dict[str, float]:
        if unknown_kinds := kind_weights.keys() - KINDS.keys():
            raise ValueError(f"unknown kinds {sorted(unknown_kinds)}; the kinds are {', '.join(KINDS)}")
        return kind_weights


class LossConfig(RecipeSection):
    ctc_weight: NonNegativeFloat = Field(default=0.5, validation_alias="ctc")
    fiducial_weight: NonNegativeFloat = Field(default=20.0, validation_alias="points")
    alignment_weight: NonNegativeFloat = Field(default=0.1, validation_alias="alignment")
    label_noise_rate: Fraction = Field(default=0.0, validation_alias="label_noise")
    guided_steps: Annotated[int, Field(ge=0)] = 1000
    importance_sampling_fraction: Annotated[float, Field(gt=0, le=1)] = Field(default=1.0, validation_alias="focus")


class ScheduleConfig(RecipeSection):
    step_count: PositiveInt = Field(default=10_000, validation_alias="steps")
    optimizer: Literal["muon", "adamw", "adadelta"] = "muon"
    learning_rate: PositiveFloat = Field(default=2e-3, validation_alias="rate")
    weight_decay: NonNegativeFloat = 0.05
    warmup_steps: Annotated[int, Field(ge=0)] = 100
    decay_fraction: Fraction = Field(default=0.6, validation_alias="decay_share")
    max_gradient_norm: PositiveFloat = Field(default=5.0, validation_alias="clip")
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    checkpoint_interval: PositiveInt = Field(default=500, validation_alias="checkpoint_every")
    validation_interval: PositiveInt = Field(default=2000, validation_alias="validate_every")

    @property
    def decay_start_step(self) -> int:
        return round(self.step_count * (1 - self.decay_fraction))

    def get_learning_rate(self, step: int) -> float:
        """The warmup-stable-decay learning rate schedule: linear warmup, a constant, and linear decay to zero."""
        warmup_factor = (step + 1) / (self.warmup_steps + 1)
        decay_factor = (self.step_count - step) / max(self.decay_fraction * self.step_count, 1)
        return self.learning_rate * min(1.0, warmup_factor, decay_factor)


class Recipe(RecipeSection):
    seed: int = 0
    start_from: Path | None = None
    architecture: Architecture = Field(default=Architecture(), validation_alias="network")
    data: DataConfig = DataConfig()
    losses: LossConfig = LossConfig()
    schedule: ScheduleConfig = ScheduleConfig()

    @model_validator(mode="before")
    @classmethod
    def _inherit_architecture(cls, settings: Any) -> Any:
        start_path = settings.get("start_from")
        if isinstance(start_path, str | Path) and "network" not in settings:
            return settings | {"network": load_model(Path(start_path)).architecture}
        return settings

    @model_validator(mode="after")
    def _check_widths(self) -> Self:
        widths = self.architecture.rectified_widths
        if unknown_widths := self.data.width_weights.keys() - widths:
            raise ValueError(
                f"data.widths has {sorted(unknown_widths)}, which are not in network.widths {list(widths)}"
            )
        return self

    @model_validator(mode="after")
    def _check_importance_sampling(self) -> Self:
        fraction = self.losses.importance_sampling_fraction
        if fraction < 1 and not (self.architecture.use_ctc and self.losses.ctc_weight):
            raise ValueError(f"losses.focus needs network.ctc = true and losses.ctc > 0 unless it is 1, got {fraction}")
        return self


def _merge_settings(settings: dict[str, Any], overrides: dict[str, Any]) -> None:
    """Merge tables recursively. `data.widths` is replaced whole, since a width cannot be removed otherwise."""
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(settings.get(key), dict) and key != "widths":
            _merge_settings(settings[key], value)
        else:
            settings[key] = value


def _parse_toml(text: str, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise RareError(f"{source}: invalid TOML: {error}") from error


def _describe_error(error: ErrorDetails) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
        return f"unknown key {key}"
    if error["type"] == "missing":
        return f"missing key {key}"
    if error["type"] == "value_error":  # from a validator of this package, which names the value itself
        message = str(error["ctx"]["error"])
        return message if key in ("", "network") else f"{key}: {message}"
    return f"{key}: {error['msg']}, got {error['input']!r}"


def load_recipe(path: Path, overrides: Sequence[str] = ()) -> Recipe:
    """Load a recipe. Each override is a line of TOML, such as `schedule.steps = 500`."""
    settings = _parse_toml(read_text(path, RareError), str(path))
    for override in overrides:
        _merge_settings(settings, _parse_toml(override, f"--set {override}"))
    try:
        return Recipe.model_validate(settings, by_alias=True, by_name=False)
    except ValidationError as error:
        raise RareError(f"{path}: {'; '.join(map(_describe_error, error.errors()))}") from error
