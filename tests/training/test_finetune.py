from dataclasses import replace
from random import Random

from rare_ocr import Reader
from rare_ocr.model.archive import DEFAULT_MODEL_PATH, load_model
from rare_ocr.training import finetune
from tests.helpers.models import STORED_MODEL, STORED_WORDS
from tests.helpers.rendering import render_text, write_dataset


def generate_codes(count, seed):
    """Codes that start with a character outside the shipped charset."""
    rng = Random(seed)
    return [f"{rng.choice('«©')}{rng.randint(100, 999)}" for _ in range(count)]


def test_finetune_model_learns_new_characters_and_keeps_old(tmp_path, monkeypatch):
    monkeypatch.setattr(finetune, "_BATCH_SIZE", 16)
    monkeypatch.setattr(finetune, "_VALIDATION_COUNT", 1)
    dataset = write_dataset(tmp_path / "set", generate_codes(60, 0))
    output = tmp_path / "my.rare"
    result = finetune.finetune_model([dataset], output, DEFAULT_MODEL_PATH, step_count=350, process_count=1)
    assert (result.added_characters, result.before.exact_count, result.improved) == ("©«", 0, True)
    assert load_model(output).architecture.width_reduction == 0 < load_model().architecture.width_reduction
    texts = [*generate_codes(10, 1), "Harbour", "NO PARKING", "12.50"]
    assert [reading.text for reading in Reader(output).read_many(map(render_text, texts))] == texts


def test_finetune_model_writes_base_model_if_result_is_worse(tmp_path, monkeypatch, quick_finetuning):
    monkeypatch.setattr(finetune, "_LEARNING_RATE", 20.0)
    dataset = write_dataset(tmp_path / "set", STORED_WORDS * 3)
    result = finetune.finetune_model([dataset], tmp_path / "my.rare", STORED_MODEL, step_count=6, process_count=1)
    assert not result.improved
    assert result.after.exact_count == result.before.exact_count == 4
    expected = load_model(STORED_MODEL)
    assert replace(load_model(tmp_path / "my.rare"), calibration=expected.calibration) == expected
