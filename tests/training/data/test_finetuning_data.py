import numpy as np
import pytest

from rare_ocr import DatasetError
from rare_ocr.model.charset import EUROPEAN_CHARACTERS, UNKNOWN_CHARACTER, Charset
from rare_ocr.synthesis.sample import Sample
from rare_ocr.training.data import finetuning_data
from rare_ocr.training.data.finetuning_data import prepare_finetuning_data
from tests.helpers.rendering import write_dataset

CHARSET = Charset(EUROPEAN_CHARACTERS)
REHEARSAL_TEXTS = ["plain", f"a{UNKNOWN_CHARACTER}b"]


@pytest.fixture(autouse=True)
def small_rehearsal(monkeypatch):
    samples = [Sample(np.zeros((8, 24), np.uint8), text) for text in REHEARSAL_TEXTS]
    monkeypatch.setattr(finetuning_data, "read_rehearsal", lambda charset: iter(samples))


def list_labels(store):
    return [store[index].text for index in range(len(store))]


@pytest.mark.parametrize(
    ("label", "added_characters", "rehearsal_texts"), [("ł±1", "", REHEARSAL_TEXTS), ("ł©1", "©", ["plain"])]
)
def test_prepare_drops_unknown_rehearsal_if_characters_are_added(tmp_path, label, added_characters, rehearsal_texts):
    data = prepare_finetuning_data([write_dataset(tmp_path / "set", [label] * 12)], [], CHARSET, tmp_path)
    assert data.added_characters == added_characters
    assert list_labels(data.rehearsal_store) == rehearsal_texts


def test_prepare_holds_out_crops_unless_validation_is_given(tmp_path):
    labels = [str(number) for number in range(100, 112)]
    path = write_dataset(tmp_path / "set", labels)
    data = prepare_finetuning_data([path], [], CHARSET, tmp_path / "held-out")
    assert len(data.validation_records) == 4
    assert sorted(list_labels(data.user_store) + [record.text for record in data.validation_records]) == labels
    data = prepare_finetuning_data([path], [write_dataset(tmp_path / "other", ["7"])], CHARSET, tmp_path / "given")
    assert list_labels(data.user_store) == labels
    assert [record.text for record in data.validation_records] == ["7"]


@pytest.mark.parametrize(
    ("labels", "message"), [(["one", "two"], "at least 10 usable crops, got 2"), (["שלום"] * 12, "right-to-left")]
)
def test_prepare_rejects_unusable_dataset(tmp_path, labels, message):
    with pytest.raises(DatasetError, match=message):
        prepare_finetuning_data([write_dataset(tmp_path / "set", labels)], [], CHARSET, tmp_path)
