import re
from dataclasses import replace

import pytest

from rare_ocr import RareError
from rare_ocr.model.architecture import Architecture
from rare_ocr.model.archive import load_model
from rare_ocr.model.charset import EUROPEAN_CHARACTERS
from rare_ocr.model.stored_fields import serialize_fields
from rare_ocr.training.recipe import Recipe, ScheduleConfig, load_recipe
from tests.helpers.commands import REPOSITORY_ROOT
from tests.helpers.models import STORED_MODEL


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("schedule.stepz=1", "unknown key schedule.stepz"),
        ("network.lstms=1", "unknown key network.lstms"),
        ("network.lstm=0", "network.lstm must be positive, got 0"),
        ("data.batch=0", "data.batch: Input should be greater than 0, got 0"),
        ("data.widths={100=1}", "data.widths has [100]"),
        ("data.kinds={poster=1}", "data.kinds: unknown kinds ['poster']"),
        ("data.joined_share=2", "data.joined_share: Input should be less than or equal to 1, got 2"),
        ("x", "--set x: invalid TOML"),
    ],
)
def test_load_recipe_names_invalid_key_and_value(override, message):
    with pytest.raises(RareError, match=re.escape(message)):
        load_recipe(REPOSITORY_ROOT / "recipes/default.toml", [override])


def test_recipes_describe_shipped_network():
    first_stage = load_recipe(REPOSITORY_ROOT / "recipes/default.toml").architecture
    second_stage = load_recipe(REPOSITORY_ROOT / "recipes/european.toml").architecture
    assert second_stage == replace(first_stage, characters=EUROPEAN_CHARACTERS)
    assert second_stage.characters.startswith(first_stage.characters)
    assert load_model().architecture in (first_stage, second_stage)


def test_load_recipe_inherits_architecture_of_start_model(tmp_path):
    (tmp_path / "recipe.toml").write_text(f"start_from = '{STORED_MODEL}'")
    assert load_recipe(tmp_path / "recipe.toml").architecture == load_model(STORED_MODEL).architecture


def test_learning_rate_warms_up_and_decays():
    schedule = ScheduleConfig(step_count=8, learning_rate=4, warmup_steps=1, decay_fraction=0.5)
    assert [schedule.get_learning_rate(step) for step in range(8)] == [2, 4, 4, 4, 4, 3, 2, 1]


def test_manual_lists_every_recipe_key():
    keys = {*Recipe().serialize_settings(), *(f"network.{key}" for key in serialize_fields(Architecture()))}
    manual = (REPOSITORY_ROOT / "docs/training.md").read_text("utf-8")
    assert set(re.findall(r"^\| `((?:\w+\.\w+)|seed|start_from)` \|.*\|.*\|$", manual, re.MULTILINE)) == keys
