"""Batches of synthetic and real crops.

A batch is a function of the seed, the step and the rank, so a resumed run needs only its step to see the same data.
"""

import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rare_ocr.common.array_types import IndexArray, Pixels
from rare_ocr.imaging.preprocessing import resize_image
from rare_ocr.model.architecture import Architecture
from rare_ocr.model.charset import UNREADABLE_LABEL, Charset
from rare_ocr.synthesis.augmentation import augment_crop, join_crops
from rare_ocr.synthesis.generator import Generator
from rare_ocr.synthesis.sample import WORD_ASPECTS, AspectRange, Sample, rotate_sample
from rare_ocr.training.data.crop_store import CropStore
from rare_ocr.training.recipe import Recipe

log = logging.getLogger(__name__)

_MIN_BATCH_SIZE = 2
"""Batch norm needs two samples."""

_MAX_REAL_FRACTION = 0.5
"""At any one width, unless `data.real_share` is greater."""

_NARROWER_WIDTH_PROBABILITY = 0.1
"""How often a sample has the shape of the next narrower width, as the reader's second pass gives it."""
_ASPECT_RANGE_OVERLAP = 0.85
"""Scales the lower bound of a width's aspect range."""

_ROTATION_PROBABILITY = 0.02
_MIN_ROTATED_ASPECT = 1.8

_MIN_JOINED_ASPECT = 4.5
_JOINED_GAP_ASPECT = 0.35
"""The mean gap between joined words, in text heights."""
_JOINED_ASPECT_MARGIN = 1.05

_CALIBRATION_CROP_COUNT = 400


@dataclass(frozen=True)
class Batch:
    """Samples of one rectified width, sorted by descending label length."""

    width: int
    crops: Tensor  # (batch, height, width), 8-bit
    labels: Tensor  # (batch, steps), padded with EOS_ID
    label_lengths: list[int]
    cased: Tensor  # (batch,)
    punctuated: Tensor  # (batch,)
    has_geometry: Tensor  # (batch,): the fiducials and character centers are known
    use_true_fiducials: Tensor  # (batch,): rectify with the true fiducials
    fiducials: Tensor  # (batch, K, 2)
    character_centers: Tensor  # (batch, steps, 2)
    importance_weights: Tensor  # (batch,): the inverse of each sample's selection probability

    def __len__(self) -> int:
        return len(self.label_lengths)

    def get_tensors(self) -> dict[str, Tensor]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}

    def map_tensors(self, function: Callable[[Tensor], Tensor]) -> Self:
        tensors = {name: function(value) for name, value in self.get_tensors().items()}
        return replace(self, **tensors)  # type: ignore[arg-type]

    def pad_labels(self, step_count: int) -> Self:
        """Pad or truncate the labels and character centers to `step_count` steps."""
        padding = step_count - self.labels.shape[1]
        if not padding:
            return self
        return replace(
            self,
            labels=functional.pad(self.labels, (0, padding)),
            character_centers=functional.pad(self.character_centers, (0, 0, 0, padding)),
        )

    def to(self, device: torch.device) -> Self:
        return self.map_tensors(lambda values: values.to(device))

    def select_rows(self, rows: Tensor, importance_weights: Tensor) -> Self:
        """Return the samples at `rows`, which must be in ascending order."""
        label_lengths = [self.label_lengths[row] for row in rows.tolist()]
        selected = self.map_tensors(lambda values: values[rows])
        selected = replace(selected, label_lengths=label_lengths, importance_weights=importance_weights)
        return selected.pad_labels(label_lengths[0] + 1)


def collate_samples(
    samples: Sequence[Sample],
    architecture: Architecture,
    charset: Charset,
    width: int,
    guidance_mask: Sequence[bool] = (),
) -> Batch:
    """Resize and stack samples. `guidance_mask` marks the batch's rows that may use their true fiducials."""
    samples = sorted(samples, key=lambda sample: -len(sample.text))
    batch_size = len(samples)
    step_count = len(samples[0].text) + 1
    labels = np.zeros((batch_size, step_count), np.int64)
    character_centers = np.zeros((batch_size, step_count, 2), np.float32)
    fiducials = np.zeros((batch_size, architecture.fiducial_count, 2), np.float32)
    has_geometry = np.zeros(batch_size, bool)
    for row, sample in enumerate(samples):
        labels[row, : len(sample.text)] = charset.encode_text(sample.text)
        if sample.fiducials is not None and sample.boxes is not None:
            has_geometry[row] = True
            fiducials[row] = sample.fiducials
            character_centers[row, : len(sample.text)] = (sample.boxes[:, 0] + sample.boxes[:, 2]) / 2
    input_size = architecture.get_input_size(width)
    return Batch(
        width=width,
        crops=torch.from_numpy(np.stack([resize_image(sample.pixels, input_size) for sample in samples])),
        labels=torch.from_numpy(labels),
        label_lengths=[len(sample.text) for sample in samples],
        cased=torch.tensor([sample.cased for sample in samples]),
        punctuated=torch.tensor([sample.punctuated for sample in samples]),
        has_geometry=torch.from_numpy(has_geometry),
        use_true_fiducials=torch.from_numpy(has_geometry & np.array(guidance_mask or [False])),
        fiducials=torch.from_numpy(fiducials),
        character_centers=torch.from_numpy(character_centers),
        importance_weights=torch.ones(batch_size),
    )


@dataclass(frozen=True)
class _WidthBucket:
    """The real crops whose nearest training width is one rectified width. Each list has an entry for each store."""

    row_indices: list[IndexArray]
    store_weights: list[int]
    """The number of rows times the store's `repeat`."""


def _bucket_real_crops(
    stores: Sequence[CropStore], widths: Sequence[int], architecture: Architecture
) -> dict[int, _WidthBucket]:
    aspect_bounds = [architecture.get_max_aspect_ratio(width) for width in widths[:-1]]
    buckets = {width: _WidthBucket([], []) for width in widths}
    for store in stores:
        bucket_indices = np.searchsorted(aspect_bounds, store.get_aspect_ratios())
        for bucket_index, bucket in enumerate(buckets.values()):
            row_indices = np.flatnonzero(bucket_indices == bucket_index)
            bucket.row_indices.append(row_indices)
            bucket.store_weights.append(len(row_indices) * store.repeat)
    return buckets


def _create_generator(recipe: Recipe, stores: Sequence[CropStore]) -> Generator:
    generator = Generator(
        fonts=recipe.data.fonts,
        backgrounds=recipe.data.backgrounds,
        characters=recipe.architecture.characters,
        phrases=sorted({phrase for store in stores for phrase in store.list_phrases()}),
        fiducial_count=recipe.architecture.fiducial_count,
        kind_weights=recipe.data.kind_weights,
    )
    log.info("Found %d font faces and %d backgrounds", len(generator.faces), len(generator.background_paths))
    return generator


class BatchDataset(torch.utils.data.Dataset[Batch]):
    """One rank's batch for each step. All ranks get the same width at a step, so that none waits for another."""

    width_weights: dict[int, float]
    """Each rectified width's relative number of steps."""

    def __init__(self, recipe: Recipe, stores: Sequence[CropStore] = (), rank: int = 0, world_size: int = 1) -> None:
        self._recipe = recipe
        self._stores = stores
        self._rank = rank
        self._world_size = world_size
        self._architecture = recipe.architecture
        self._charset = Charset(recipe.architecture.characters)
        self._generator: Generator | None = None
        self._joinable_words: list[tuple[CropStore, int]] = []
        all_widths = recipe.architecture.rectified_widths
        if recipe.data.real_fraction == 1 and stores:
            self._buckets = _bucket_real_crops(
                stores, sorted(recipe.data.width_weights) or all_widths, recipe.architecture
            )
            self.width_weights = {
                width: sum(bucket.store_weights) / self.get_batch_size(width) for width, bucket in self._buckets.items()
            }
            return
        self.width_weights = recipe.data.width_weights or {all_widths[0]: 1.0}
        self._buckets = _bucket_real_crops(stores, sorted(self.width_weights), recipe.architecture)
        self._real_fractions = self._compute_real_fractions()
        self._generator = _create_generator(recipe, stores)
        if recipe.data.joined_fraction:
            self._joinable_words = [(store, index) for store in stores for index in store.find_joinable_words()]

    def _compute_real_fractions(self) -> dict[int, float]:
        """Return each width's fraction of real crops, such that all real crops are sampled about equally often."""
        real_fraction = self._recipe.data.real_fraction
        sample_rates = {width: weight * self.get_batch_size(width) for width, weight in self.width_weights.items()}
        crop_counts = {width: sum(bucket.store_weights) for width, bucket in self._buckets.items()}
        rate_per_crop = real_fraction * sum(sample_rates.values()) / max(sum(crop_counts.values()), 1)
        max_fraction = max(_MAX_REAL_FRACTION, real_fraction)
        return {
            width: min(max_fraction, rate_per_crop * crop_counts[width] / sample_rate)
            for width, sample_rate in sample_rates.items()
        }

    def get_batch_size(self, width: int) -> int:
        """Return the samples in one rank's batch. Wider batches hold fewer, so that all cost about the same."""
        return max(_MIN_BATCH_SIZE, self._recipe.data.batch_size * min(self._buckets) // (width * self._world_size))

    def get_width(self, step: int) -> int:
        rng = Random(f"{self._recipe.seed} {step}")
        return rng.choices(list(self.width_weights), list(self.width_weights.values()))[0]

    def count_samples_before(self, step: int) -> int:
        return self._world_size * sum(self.get_batch_size(self.get_width(earlier)) for earlier in range(step))

    def sample_calibration_crops(self) -> Iterator[Pixels]:
        """Lazily generate inputs for int8 calibration. They come from negative steps, which training never uses."""
        crops = (crop for step in itertools.count(-1, -1) for crop in self[step].crops.numpy())
        return itertools.islice(crops, _CALIBRATION_CROP_COUNT)

    def _sample_aspect_range(self, width: int, rng: Random) -> AspectRange:
        """Return the aspect ratios that are read at `width`, or occasionally those of the next narrower width."""
        widths = self._architecture.rectified_widths
        if len(widths) == 1:
            return WORD_ASPECTS
        bounds = [0.0, *map(self._architecture.get_max_aspect_ratio, widths)]
        index = widths.index(width)
        if index > 0 and rng.random() < _NARROWER_WIDTH_PROBABILITY:
            index -= 1
        return _ASPECT_RANGE_OVERLAP * bounds[index], bounds[index + 1]

    def _augment_sample(self, sample: Sample, width: int, rng: Random) -> Sample:
        if not self._recipe.data.augment:
            return sample
        crop_height, crop_width = sample.pixels.shape
        can_rotate = crop_width > _MIN_ROTATED_ASPECT * crop_height and UNREADABLE_LABEL in self._charset.class_ids
        if rng.random() < _ROTATION_PROBABILITY and can_rotate:
            sample = rotate_sample(sample, rng, self._sample_aspect_range(width, rng))
        return replace(sample, pixels=augment_crop(sample.pixels, rng))

    def _join_words(self, min_aspect: float, rng: Random) -> Sample:
        words: list[Sample] = []
        aspect = 0.0
        while aspect < _JOINED_ASPECT_MARGIN * min_aspect:
            store, index = rng.choice(self._joinable_words)
            word = store[index]
            words.append(word)
            aspect += word.pixels.shape[1] / word.pixels.shape[0] + _JOINED_GAP_ASPECT
        return join_crops(words, rng)

    def _sample_synthetic(self, generator: Generator, width: int, rng: Random) -> Sample:
        aspects = self._sample_aspect_range(width, rng)
        min_aspect = aspects[0]
        can_join = self._joinable_words and min_aspect > _MIN_JOINED_ASPECT
        if can_join and rng.random() < self._recipe.data.joined_fraction:
            return self._augment_sample(self._join_words(min_aspect, rng), width, rng)
        return generator.generate_sample(rng, aspects)

    def _sample_real(self, width: int, rng: Random) -> Sample:
        bucket = self._buckets[width]
        (store_index,) = rng.choices(range(len(self._stores)), bucket.store_weights)
        row_indices = bucket.row_indices[store_index]
        row_index = int(row_indices[rng.randrange(len(row_indices))])
        return self._augment_sample(self._stores[store_index][row_index], width, rng)

    def __getitem__(self, step: int) -> Batch:
        width = self.get_width(step)
        rng = Random(f"{self._recipe.seed} {step} {self._rank}")
        samples = []
        for _ in range(self.get_batch_size(width)):
            if self._generator and rng.random() >= self._real_fractions[width]:
                samples.append(self._sample_synthetic(self._generator, width, rng))
            else:
                samples.append(self._sample_real(width, rng))
        guidance_mask = [rng.random() * self._recipe.losses.guided_steps > step for _ in samples]
        return collate_samples(samples, self._architecture, self._charset, width, guidance_mask)
