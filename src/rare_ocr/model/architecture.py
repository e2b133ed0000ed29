"""The hyperparameters of a RARE network, which are the `network.*` keys of a recipe."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from rare_ocr.geometry import tps
from rare_ocr.model.charset import DEFAULT_CHARACTERS
from rare_ocr.model.stored_fields import serialize_fields, stored_field

MAX_EXTRA_STEPS = 8
"""A text may have this many more characters than its crop has columns."""

InitialPattern = Literal["edges", "slant", "arc", "random"]

_MAX_SIZE = 1 << 16
_POSITIVE_MAXIMA = {
    "height": 512,
    "input_height": 512,
    "thumbnail": 1024,
    "oversampling": 16,
    "fiducials": 256,
    **dict.fromkeys(("widths", "pixels_per_aspect", "squash", "localizer_hidden", "lstm", "lstm_layers"), _MAX_SIZE),
    **dict.fromkeys(("decoder", "embedding", "attention"), _MAX_SIZE),
}
"""The keys whose values must be positive, and their limits, which bound what a model file can allocate."""
_NON_NEGATIVE_KEYS = ("squeeze", "curve_degree", "attention_kernel", "attention_reach")


def _find_range_violations(values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, maximum in _POSITIVE_MAXIMA.items():
        items = values[key] if isinstance(values[key], tuple) else [values[key]]
        if not all(item > 0 for item in items):
            yield key, "be positive"
        elif any(item > maximum for item in items):
            yield key, f"be at most {maximum}"
    for key in _NON_NEGATIVE_KEYS:
        if not 0 <= values[key] <= _MAX_SIZE:
            yield key, f"be from 0 to {_MAX_SIZE}"


@dataclass(frozen=True)
class ConvolutionConfig:
    """One convolution with batch norm and ReLU. Pairs are (vertical, horizontal)."""

    channels: int = stored_field("channels")
    stride: tuple[int, int] = stored_field("stride", (1, 1))
    pool_size: tuple[int, int] = stored_field("pool", (1, 1))
    kernel_size: int = stored_field("kernel", 3)
    """An odd kernel is padded to keep the size, an even one is not."""

    def __post_init__(self) -> None:
        if min(self.channels, self.kernel_size, *self.stride, *self.pool_size) <= 0:
            raise ValueError(f"channels, stride, pool and kernel must be positive, got {serialize_fields(self)}")


@dataclass(frozen=True)
class Architecture:
    characters: str = stored_field("characters", DEFAULT_CHARACTERS)

    rectified_height: int = stored_field("height", 32)
    """Height of the rectified image."""
    rectified_widths: tuple[int, ...] = stored_field("widths", (96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048))
    """The widths that a crop can be rectified to."""
    pixels_per_aspect: float = stored_field("pixels_per_aspect", 26.0)
    """A crop gets the first width that is at least this times its aspect ratio, minus `width_reduction`."""
    width_reduction: int = stored_field("squeeze", 0, optional=True)
    """In pixels. It speeds up words, and hardly changes the width of lines."""
    input_height: int = stored_field("input_height", 64)
    oversampling: float = stored_field("oversampling", 1.33)
    """The input is at least this much wider than the rectified image, which keeps curved text sharp."""

    use_rectifier: bool = stored_field("rectifier", default=True)
    fiducial_count: int = stored_field("fiducials", 20)
    """K: half along the top of the text, half along its bottom."""
    tps_vertical_scale: float = stored_field("squash", tps.DEFAULT_VERTICAL_SCALE)
    thumbnail_size: tuple[int, int] = stored_field("thumbnail", (32, 64))
    """Height and width of the localizer's input, whatever the crop's shape."""
    localizer_layers: tuple[ConvolutionConfig, ...] = stored_field(
        "localizer",
        (
            ConvolutionConfig(16, stride=(2, 2)),
            ConvolutionConfig(32, stride=(2, 2)),
            ConvolutionConfig(32),
            ConvolutionConfig(64, stride=(2, 2)),
            ConvolutionConfig(64),
            ConvolutionConfig(96, stride=(2, 2)),
        ),
    )
    localizer_hidden_sizes: tuple[int, ...] = stored_field("localizer_hidden", (192,))
    initial_pattern: InitialPattern = stored_field("start", "edges")
    use_tanh: bool = stored_field("tanh", default=False)
    curve_degree: int = stored_field("curve_degree", 4)
    """Each side's points lie on a polynomial of this degree, so that they cannot jitter; 0 for no constraint."""

    encoder_layers: tuple[ConvolutionConfig, ...] = stored_field(
        "encoder",
        (
            ConvolutionConfig(32, stride=(2, 2), kernel_size=5),
            ConvolutionConfig(64, stride=(2, 2)),
            ConvolutionConfig(64),
            ConvolutionConfig(64),
            ConvolutionConfig(128, stride=(2, 1)),
            ConvolutionConfig(128),
            ConvolutionConfig(128),
            ConvolutionConfig(192, stride=(2, 1)),
            ConvolutionConfig(192),
        ),
    )
    use_residual: bool = stored_field("residual", default=True)
    """Add each layer's input to its output where the shapes agree, and project the columns so that they do."""
    lstm_hidden_size: int = stored_field("lstm", 96)
    lstm_layer_count: int = stored_field("lstm_layers", 2)
    use_ctc: bool = stored_field("ctc", default=True)
    """Give the encoder a CTC head, which speeds up training and checks the decoder's readings."""

    decoder_hidden_size: int = stored_field("decoder", 320)
    embedding_size: int = stored_field("embedding", 64)
    attention_size: int = stored_field("attention", 64)
    attention_kernel_size: int = stored_field("attention_kernel", 21)
    """How many columns of the previous weights the attention sees; 0 for none."""
    max_attention_jump: int = stored_field("attention_reach", 20)
    """Penalizes attention that moves backwards, or more columns ahead than this, as it would to a similar word on
    a long line; 0 for no penalty."""

    def __post_init__(self) -> None:
        values = serialize_fields(self)
        if violations := [*_find_range_violations(values), *self._find_structure_violations()]:
            raise ValueError("; ".join(f"network.{key} must {rule}, got {values[key]!r}" for key, rule in violations))

    def _find_structure_violations(self) -> Iterator[tuple[str, str]]:
        """Yield the key and the rule of each invalid field."""
        widths = list(self.rectified_widths)
        rules = {
            ("characters", "be non-empty and unique"): 0 < len(self.characters) == len(set(self.characters)),
            ("widths", "be non-empty and strictly increasing"): bool(widths) and widths == sorted(set(widths)),
            ("fiducials", "be even and at least 4"): self.fiducial_count >= 4 and self.fiducial_count % 2 == 0,
            ("input_height", "be a multiple of the thumbnail's height"): (
                self.input_height % max(self.thumbnail_size[0], 1) == 0
            ),
            ("attention_kernel", "be odd or 0"): self.attention_kernel_size == 0 or self.attention_kernel_size % 2 == 1,
            ("encoder", "have at least two layers"): len(self.encoder_layers) > 1,
        }
        yield from (rule for rule, is_satisfied in rules.items() if not is_satisfied)

    def select_rectified_width(self, aspect: float) -> int:
        """Return the rectified width of a crop, which depends on its aspect ratio alone."""
        return next(
            (width for width in self.rectified_widths if aspect <= self.get_max_aspect_ratio(width)),
            self.rectified_widths[-1],
        )

    def compute_grid_basis(self, width: int) -> NDArray[np.float32]:
        """Return the (height, width, K) TPS basis of a rectified image."""
        return tps.compute_grid_basis(self.rectified_height, width, self.fiducial_count, self.tps_vertical_scale)

    def get_max_aspect_ratio(self, width: int) -> float:
        """Return the maximum aspect ratio that is read at a rectified width."""
        return (width + self.width_reduction) / self.pixels_per_aspect

    def get_input_size(self, width: int) -> tuple[int, int]:
        """Return the height and width of the input that is rectified to `width`: multiples of the thumbnail's."""
        thumbnail_width = self.thumbnail_size[1]
        return self.input_height, thumbnail_width * math.ceil(width * self.oversampling / thumbnail_width)
