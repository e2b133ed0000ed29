import logging

from PIL import Image

from rare_ocr.model.charset import Charset
from rare_ocr.synthesis.kinds import KINDS
from rare_ocr.training.data.batches import BatchDataset
from rare_ocr.training.data.crop_store import open_crop_store
from tests.helpers.recipes import load_tiny_recipe
from tests.helpers.rendering import write_dataset

ONLY_BLANK = [f"data.kinds.{name}={int(name == 'blank')}" for name in KINDS]


def test_batch_dataset_gives_ranks_different_samples_of_one_width(tmp_path, font_file):
    recipe = load_tiny_recipe(tmp_path, font_file)
    datasets = [BatchDataset(recipe, (), rank, 2) for rank in (0, 1)]
    for step in range(8):
        first, second = (dataset[step] for dataset in datasets)
        assert first.width == second.width
        first_crops = {crop.numpy().tobytes() for crop in first.crops}
        assert first_crops.isdisjoint(crop.numpy().tobytes() for crop in second.crops)


def test_batch_dataset_applies_kind_weights(tmp_path, font_file):
    assert BatchDataset(load_tiny_recipe(tmp_path, font_file, "data.widths={64=1}"))[0].label_lengths[0] > 0
    recipe = load_tiny_recipe(tmp_path, font_file, "data.widths={64=1}", *ONLY_BLANK)
    assert BatchDataset(recipe)[0].label_lengths == [0] * 8


def test_batch_dataset_joins_real_words_into_lines(tmp_path, font_file):
    path = write_dataset(tmp_path / "set", ["bead", "hand", "a", "no way"])
    overrides = ["network.widths=[192, 256, 384]", "data.widths={384=1}", "data.real_share=0", "data.augment=false"]
    overrides += [f"data.real=[{{path='{path}'}}]", "data.joined_share=1"]
    recipe = load_tiny_recipe(tmp_path, font_file, *overrides)
    charset = Charset(recipe.architecture.characters)
    batch = BatchDataset(recipe, [open_crop_store(recipe.data.real_datasets[0], charset, tmp_path)])[0]
    lines = [charset.decode_ids(row.tolist()).split(" ") for row in batch.labels]
    assert {word for line in lines for word in line} == {"bead", "hand"}
    assert min(map(len, lines)) >= 3


def test_batch_dataset_logs_asset_counts(tmp_path, font_file, caplog):
    for name in ("a.png", "b.png"):
        Image.new("L", (64, 64)).save(tmp_path / name)
    with caplog.at_level(logging.INFO, "rare_ocr"):
        BatchDataset(load_tiny_recipe(tmp_path, font_file, f"data.backgrounds=['{tmp_path}']"))
    assert "Found 1 font faces and 2 backgrounds" in caplog.messages
