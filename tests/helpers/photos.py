"""Whole photos, and stand-ins for a detector."""

import importlib.util

import numpy as np
import pytest
from PIL import Image, ImageDraw

from tests.helpers.rendering import load_font

requires_detector = pytest.mark.skipif(not importlib.util.find_spec("rapidocr"), reason="needs the extra 'detect'")

RECEIPT_ROWS = [("Coffee", "4.50"), ("Orange soda", "12.75"), ("Total", "17.25")]
RECEIPT_TEXT = "Coffee 4.50\nOrange soda 12.75\nTotal 17.25"


def render_receipt(degrees=0):
    image = Image.new("RGB", (360, 150), "white")
    draw = ImageDraw.Draw(image)
    for index, (name, price) in enumerate(RECEIPT_ROWS):
        draw.text((20, 20 + 40 * index), name, "black", load_font(22))
        draw.text((340, 20 + 40 * index), price, "black", load_font(22), "ra")
    return image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")


def sample_arc_pixels(radius, start_angle, end_angle, thickness=8, center=(200, 200)):
    """The pixel centers of a ring sector. Angles are in radians."""
    points = np.indices((400, 400)).reshape(2, -1).T + 0.5
    radial = (points - center) @ np.array([1, 1j])
    is_on_ring = np.abs(np.abs(radial) - radius) < thickness / 2
    return points[is_on_ring & ((np.angle(radial) - start_angle) % (2 * np.pi) < end_angle - start_angle)]


def write_detector(path, *, input_shape=(1, 3, "height", "width"), activation="Sigmoid"):
    """An ONNX model with DBNet's interface, whose output is high where the first input channel is dark."""
    onnx = pytest.importorskip("onnx")
    nodes = [
        onnx.helper.make_node("Conv", ["image", "weights"], ["logits"]),
        onnx.helper.make_node(activation, ["logits"], ["map"]),
    ]
    weights = onnx.numpy_helper.from_array(np.float32([-10, 1e-40, 0]).reshape(1, 3, 1, 1), "weights")
    inputs = [onnx.helper.make_tensor_value_info("image", onnx.TensorProto.FLOAT, input_shape)]
    outputs = [onnx.helper.make_tensor_value_info("map", onnx.TensorProto.FLOAT, None)]
    graph = onnx.helper.make_graph(nodes, "detector", inputs, outputs, [weights])
    onnx.save(onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 17)], ir_version=9), path)
    return path
