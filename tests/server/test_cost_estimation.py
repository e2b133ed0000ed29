import pytest

from rare_ocr.server.cost_estimation import ImageSize, estimate_crop_work, estimate_region_work
from rare_ocr.server.forms import MAX_IMAGES, MAX_REGIONS, OptionsForm
from rare_ocr.server.recognition_service import MAX_REQUEST_WORK


def test_work_budget_admits_full_forms_of_lines():
    assert MAX_IMAGES * estimate_crop_work(OptionsForm(), ImageSize(8000, 32)) < MAX_REQUEST_WORK
    assert MAX_REGIONS * estimate_crop_work(OptionsForm(pattern=".+"), ImageSize(640, 32)) < MAX_REQUEST_WORK


@pytest.mark.parametrize(
    ("region", "image_size"),
    [
        pytest.param([0, 0, 800, 20], ImageSize(900, 900), id="horizontal"),
        pytest.param([0, 0, 20, 800], ImageSize(900, 900), id="vertical"),
        pytest.param([12, 0, 652, 480, 640, 496, 0, 16], ImageSize(900, 900), id="diagonal"),
        pytest.param([0, 0, 9000, 9000], ImageSize(800, 20), id="clipped"),
    ],
)
def test_region_work_matches_equivalent_crop(region, image_size):
    expected_work = estimate_crop_work(OptionsForm(), ImageSize(800, 20))
    assert estimate_region_work(OptionsForm(), region, image_size) == pytest.approx(expected_work, rel=0.05)
