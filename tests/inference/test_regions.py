import json
import weakref
from functools import partial

import cv2
import numpy as np
import pytest

from rare_ocr.datasets.records import LabeledCrop, SourceImage
from rare_ocr.decoding.options import DecodingOptions
from rare_ocr.imaging.cropping import crop_region
from rare_ocr.imaging.loading import load_pixels
from rare_ocr.inference.batch_executor import CropTask, load_eagerly
from tests.helpers.regions import WORD_IMAGE, create_box, render_scene, tilt_box
from tests.helpers.rendering import render_arc

ARC, OUTLINE = render_arc("UNIVERSITY OF YORK", 170)


def test_read_regions_equals_the_crop_for_each_box_notation(reader):
    quad = create_box(50, 70)
    notations = [
        quad,
        quad[::-1],
        np.ravel(quad),
        [*quad[0], *quad[2]],
        [quad[2], quad[0]],
        [quad[i] for i in (0, 1, 3, 2)],
    ]
    alone = reader.read(WORD_IMAGE)
    for index, reading in enumerate(reader.read_regions(render_scene((WORD_IMAGE, (50, 70))), notations)):
        assert (reading.text, reading.confidence, reading.region) == (
            alone.text,
            pytest.approx(alone.confidence),
            index,
        )
        assert np.allclose(reading.characters[2].polygon, np.add(alone.characters[2].polygon, (50, 70)), atol=0.11)


def test_read_regions_accepts_any_polygon_start_and_direction(reader):
    outline = np.add(OUTLINE, (200, 100))
    mask = cv2.fillPoly(np.zeros((600, 800), np.uint8), [outline.round().astype(np.int32)], 1)
    contour = cv2.findContours(cv2.dilate(mask, np.ones((7, 7))), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0][0]
    odd, closed = np.insert(outline, 3, outline[2:4].mean(0), axis=0), np.vstack([outline, outline[:1]])
    polygons = [np.roll(outline, start, axis=0)[::step] for start in range(len(outline)) for step in (1, -1)]
    readings = reader.read_regions(render_scene((ARC, (200, 100))), [*polygons, odd, closed, contour])
    assert {(reading.text, reading.angle) for reading in readings} == {("UNIVERSITY OF YORK", 0)}
    for character in readings[5].characters:
        assert (
            cv2.pointPolygonTest(
                outline.astype(np.float32), np.mean(character.polygon, axis=0).tolist(), measureDist=False
            )
            > 0
        )


@pytest.mark.parametrize("degrees", [-30, 10, 80, 170, 200, 275])
def test_read_regions_reports_the_angle_of_a_rotated_quadrilateral(reader, degrees):
    matrix = cv2.getRotationMatrix2D((400, 300), degrees, 1)
    photo = cv2.warpAffine(
        np.asarray(render_scene((WORD_IMAGE, (320, 280)))), matrix, (800, 600), borderValue=(255, 255, 255)
    )
    quad = cv2.transform(np.array([create_box(320, 280)], float), matrix)[0]
    (reading,) = reader.read_regions(photo, [np.roll(quad, 1, axis=0)])
    assert (reading.text, reading.angle) == ("Harbour", round(degrees / 90) % 4 * 90)
    assert np.linalg.norm(np.mean(reading.characters[0].polygon, axis=0) - (quad[0] + quad[3]) / 2) < 35


def test_read_regions_isolates_an_invalid_region(reader):
    outside = [[-9, -4], [WORD_IMAGE.width, -6], [WORD_IMAGE.width, WORD_IMAGE.height], [-9, WORD_IMAGE.height]]
    bad = [
        [900, 900, 990, 950],
        [[1, 1], [5, 5], [9, 9]],
        [1, 2, 3],
        [[0, np.nan], [5, 5]],
        "box",
        np.ones((10_001, 2)),
    ]
    readings = reader.read_regions(
        render_scene((WORD_IMAGE, (0, 0))), [outside, *bad, [-20, -20, WORD_IMAGE.width, WORD_IMAGE.height]]
    )
    assert [reading.region for reading in readings] == list(range(8))
    assert [reading.text for reading in readings] == ["Harbour", *[None] * 6, "Harbour"]
    assert all(reading.error for reading in readings[1:-1])


def test_read_regions_survives_random_polygons(reader):
    rng = np.random.default_rng(0)
    polygons = [rng.integers(-30, 60, (rng.integers(2, 30), 2)) * rng.choice([0.1, 1, 20]) for _ in range(150)]
    for reading in reader.read_regions(WORD_IMAGE, polygons):
        assert (reading.error is None) != (reading.text is None)
        json.dumps(reading.to_dict(), allow_nan=False)


def test_queued_crop_releases_its_photo(tmp_path):
    render_scene((WORD_IMAGE, (50, 70))).save(tmp_path / "street.png")
    photo, outline = load_pixels(tmp_path / "street.png"), tilt_box(create_box(50, 70))
    view, alive = crop_region(photo, outline).get_box_views()[0], weakref.ref(photo)
    crops = [
        load_eagerly(CropTask(partial(crop_region, photo, outline), DecodingOptions())).source,
        LabeledCrop("", (SourceImage(tmp_path / "street.png"), outline), "").load_crop(),
    ]
    del photo
    assert alive() is None
    for crop in crops:
        assert (
            crop.source is None
            and crop.bounding_box_pixels.base is None
            and np.array_equal(crop.get_box_views()[0], view)
        )
