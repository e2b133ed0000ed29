"""The data of a fine-tuning run: the user's crops, split for validation, and the rehearsal crops."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from rare_ocr.common.errors import DatasetError
from rare_ocr.datasets import InvalidRecord, LabeledCrop, read_dataset
from rare_ocr.model.charset import UNKNOWN_CHARACTER, Charset
from rare_ocr.synthesis.sample import Sample
from rare_ocr.training.data.crop_store import CropStore, convert_to_sample, log_invalid_records
from rare_ocr.training.data.rehearsal import read_rehearsal

MIN_CROP_COUNT = 10

_HOLDOUT_FRACTION = 0.12
_MIN_HOLDOUT_COUNT = 10
"""Or a third of a dataset that is too small for that."""
_MAX_HOLDOUT_COUNT = 1000

_NEW_CHARACTER_FRACTION = 0.05
"""A new character's crops are oversampled towards this fraction of the dataset."""
_MAX_OVERSAMPLING = 12

_MAX_LISTED_RECORDS = 100


@dataclass(frozen=True, kw_only=True)
class FinetuningData:
    user_store: CropStore
    rehearsal_store: CropStore
    training_crop_count: int
    """The user's crops, before oversampling."""
    validation_records: list[LabeledCrop]
    added_characters: str
    """The characters of the training labels that the base charset lacks."""


def _read_records(dataset_paths: Sequence[Path]) -> Iterator[LabeledCrop | InvalidRecord]:
    for path in dataset_paths:
        yield from read_dataset(path)


class _DatasetSplitter:
    """Streams the training samples, and collects the held-out and the invalid records."""

    def __init__(self, dataset_paths: Sequence[Path], base_charset: Charset) -> None:
        self._dataset_paths = dataset_paths
        self._label_count = 0
        # For each new character, the number of labels with it that are not held out.
        self._new_character_counts = Counter[str]()
        for record in _read_records(dataset_paths):
            if isinstance(record, LabeledCrop):
                self._label_count += 1
                self._new_character_counts.update(set(record.text).difference(base_charset.class_ids))
        self._charset = Charset(base_charset.characters + "".join(sorted(self._new_character_counts)))
        self.holdout_records: list[LabeledCrop] = []
        self.invalid_records: list[InvalidRecord] = []
        self.added_characters: set[str] = set()
        self.training_crop_count = 0

    def _sample_holdout_indices(self) -> set[int]:
        min_count = min(self._label_count // 3, _MIN_HOLDOUT_COUNT)
        count = min(max(round(_HOLDOUT_FRACTION * self._label_count), min_count), _MAX_HOLDOUT_COUNT)
        return set(Random(0).sample(range(self._label_count), count))

    def generate_training_samples(self, *, hold_out: bool) -> Iterator[Sample]:
        holdout_indices = self._sample_holdout_indices() if hold_out else set()
        label_index = -1
        for record in _read_records(self._dataset_paths):
            if isinstance(record, InvalidRecord):
                self.invalid_records.append(record)
                continue
            label_index += 1
            sample = convert_to_sample(record, self._charset)
            if isinstance(sample, InvalidRecord):
                self.invalid_records.append(sample)
                continue
            new_characters = self._new_character_counts.keys() & sample.text
            rarest_count = min(map(self._new_character_counts.__getitem__, new_characters), default=self._label_count)
            # A new character's last crop is never held out, or the model could not learn it.
            if label_index in holdout_indices and rarest_count > 1:
                self._new_character_counts.subtract(new_characters)
                self.holdout_records.append(record)
                continue
            self.added_characters |= new_characters
            self.training_crop_count += 1
            copy_count = round(_NEW_CHARACTER_FRACTION * self._label_count / rarest_count)
            yield from [sample] * min(max(copy_count, 1), _MAX_OVERSAMPLING)


def _read_validation_records(dataset_paths: Sequence[Path]) -> list[LabeledCrop]:
    name = ", ".join(map(str, dataset_paths))
    records = []
    invalid_records = []
    for record in _read_records(dataset_paths):
        if isinstance(record, InvalidRecord):
            invalid_records.append(record)
        else:
            records.append(record)
    log_invalid_records(name, invalid_records, _MAX_LISTED_RECORDS)
    if dataset_paths and not records:
        raise DatasetError(f"--validation {name} has no usable crop")
    return records


def prepare_finetuning_data(
    dataset_paths: Sequence[Path], validation_paths: Sequence[Path], base_charset: Charset, directory: Path
) -> FinetuningData:
    """Write the user's and the rehearsal crops to stores in `directory`, weighted to be sampled about equally.

    Without `validation_paths`, some of the user's crops are held out for validation.
    """
    validation_records = _read_validation_records(validation_paths)
    user_path = directory / "user.arrow"
    splitter = _DatasetSplitter(dataset_paths, base_charset)
    CropStore.write_samples(user_path, splitter.generate_training_samples(hold_out=not validation_paths))
    invalid_records = splitter.invalid_records
    log_invalid_records(", ".join(map(str, dataset_paths)), invalid_records, _MAX_LISTED_RECORDS)
    validation_records += splitter.holdout_records
    crop_count = splitter.training_crop_count + len(splitter.holdout_records)
    if crop_count < MIN_CROP_COUNT:
        cause = f"; skipped {len(invalid_records)}, the first: {invalid_records[0].reason}" if invalid_records else ""
        raise DatasetError(f"fine-tuning needs at least {MIN_CROP_COUNT} usable crops, got {crop_count}{cause}")
    if not validation_records:
        raise DatasetError("no usable crop can be held out for validation; pass --validation")
    rehearsal_path = directory / "rehearsal.arrow"
    rehearsal_samples = read_rehearsal(base_charset)
    if splitter.added_characters:
        # A glyph that is labeled unknown there may be one of the new characters.
        rehearsal_samples = (sample for sample in rehearsal_samples if UNKNOWN_CHARACTER not in sample.text)
    CropStore.write_samples(rehearsal_path, rehearsal_samples)
    user_store = CropStore(user_path)
    rehearsal_store = CropStore(rehearsal_path)
    size_ratio = max(len(rehearsal_store), 1) / len(user_store)
    user_store.repeat = max(1, round(size_ratio))
    rehearsal_store.repeat = max(1, round(1 / size_ratio))
    return FinetuningData(
        user_store=user_store,
        rehearsal_store=rehearsal_store,
        training_crop_count=splitter.training_crop_count,
        validation_records=validation_records,
        added_characters="".join(sorted(splitter.added_characters)),
    )
