"""The decoder's attention, mapped back through the TPS into the input's pixels."""

from dataclasses import dataclass
from difflib import SequenceMatcher

import numpy as np

from rare_ocr.common.array_types import FloatArray, Points
from rare_ocr.geometry import tps
from rare_ocr.geometry.crop_transform import CropTransform
from rare_ocr.geometry.transforms import normalize_points
from rare_ocr.imaging.loading import ImageInput
from rare_ocr.model.calibration import Calibration
from rare_ocr.model.charset import fold_case_and_accents

_TEXT_HEIGHT_FRACTION = 1 / 1.2
"""The fraction of the rectified image's height that the text fills."""
_ATTENTION_RADIUS = 2
"""A character's center is the weighted mean of the encoder columns within this distance of its attention peak."""
_SINGLE_CHARACTER_PITCH = 1.4
"""The pitch, in normalized coordinates, assumed for a character without neighbors."""
_MAX_HALF_WIDTH = 0.65
"""In distances to the nearer neighbor, so that a character does not extend across a gap."""


@dataclass(frozen=True, slots=True)
class DecodingTrace:
    """The decoder outputs from which character positions and visualizations are computed on demand."""

    transform: CropTransform
    fiducials: Points
    tps_vertical_scale: float
    text: str
    decoded_text: str
    """The characters that the decoder emitted. A constraint may spell `text` differently."""
    attention_weights: FloatArray  # (decoded characters, encoder columns)
    token_probabilities: FloatArray  # (decoded characters,)
    calibration: Calibration
    has_alternatives: bool = False
    """Whether alternatives were requested."""
    source: ImageInput | None = None
    """The image for visualizations. It shows `transform.source_box`."""

    def map_to_input(self, positions: Points) -> Points:
        """Map normalized coordinates in the rectified image to the input's pixels."""
        basis = tps.compute_basis(positions, len(self.fiducials), self.tps_vertical_scale)
        return self.transform.map_to_input(basis @ self.fiducials)

    def get_step_indices(self) -> list[int]:
        """For each character of `text`, the decoder step that emitted it, or else the preceding step."""
        if self.text == self.decoded_text:
            return list(range(len(self.text)))
        folded_text = list(map(fold_case_and_accents, self.text))
        folded_decoded_text = list(map(fold_case_and_accents, self.decoded_text))
        matcher = SequenceMatcher(None, folded_text, folded_decoded_text, autojunk=False)
        step_indices = [0] * len(self.text)
        for _, start, end, step_start, step_end in matcher.get_opcodes():
            step_indices[start:end] = [max(0, min(step_start + offset, step_end - 1)) for offset in range(end - start)]
        return step_indices

    def compute_confidences(self) -> list[float]:
        probabilities = self.token_probabilities[self.get_step_indices()].tolist()
        return [self.calibration(probability) for probability in probabilities]

    def compute_spans(self) -> FloatArray:
        """The normalized left and right edge of each character in the rectified image. Shape (characters, 2)."""
        column_count = self.attention_weights.shape[1]
        columns = np.arange(column_count)
        peak_columns = self.attention_weights.argmax(1)
        weights = self.attention_weights * (np.abs(columns - peak_columns[:, None]) <= _ATTENTION_RADIUS)
        centers = normalize_points(weights @ columns / weights.sum(1) + 0.5, column_count)
        pitches = np.abs(centers[1:] - centers[:-1]) if len(centers) > 1 else np.array([_SINGLE_CHARACTER_PITCH])
        pitches = np.maximum(np.concatenate([pitches[:1], pitches, pitches[-1:]]), 1 / column_count)
        mean_pitches = (pitches[:-1] + pitches[1:]) / 2
        half_widths = np.minimum(mean_pitches / 2, _MAX_HALF_WIDTH * np.minimum(pitches[:-1], pitches[1:]))
        spans = np.array([centers - half_widths, centers + half_widths]).T
        return spans[self.get_step_indices()].clip(-1, 1)

    def compute_polygons(self) -> Points:
        """The corners of each character, in the input's pixels. Shape (characters, 4, 2)."""
        positions = np.empty((len(self.text), 4, 2))
        positions[..., 0] = self.compute_spans()[:, [0, 1, 1, 0]]
        positions[:, :2, 1] = -_TEXT_HEIGHT_FRACTION
        positions[:, 2:, 1] = _TEXT_HEIGHT_FRACTION
        corners = self.map_to_input(positions.reshape(-1, 2))
        if self.transform.control_points is None:
            corners = corners.clip(0, self.transform.size)
        return corners.reshape(-1, 4, 2)
