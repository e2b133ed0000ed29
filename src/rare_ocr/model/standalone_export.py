"""One ONNX graph from pixels to characters: a model's two graphs, joined by a greedy decoding loop."""

import json

import numpy as np
import onnx
from onnx import TensorProto, compose, helper, numpy_helper

from rare_ocr.common.errors import RareError
from rare_ocr.model.architecture import MAX_EXTRA_STEPS, Architecture
from rare_ocr.model.archive import ModelArchive
from rare_ocr.model.charset import Charset

_WORD_ASPECT = 3.5
"""The default width is the one that the reader gives a crop of this shape."""

# The decoder graph's names get the prefix "step_", and the encoder graph's "encode_".
_LOOP_BODY = """
body (int64 iteration, bool condition, int64[batch] step_previous, float[batch, hidden] step_state,
      float[batch, columns] step_weights, bool[batch] finished)
  => (bool next_condition, int64[batch] group, float[batch, hidden] next_state, float[batch, columns] next_weights,
      bool[batch] next_finished, int64[batch] id, float[batch] score)
{
    group = ArgMax <axis = 1, keepdims = 0> (step_groups)
    group_column = Unsqueeze (group, axis_one)
    is_member = Equal (group_ids, group_column)
    member_probabilities = Where (is_member, step_classes, float_minus_one)
    best_id = ArgMax <axis = 1, keepdims = 0> (member_probabilities)
    probability = ReduceMax <axes = [1], keepdims = 0> (member_probabilities)
    id = Where (finished, zero, best_id)
    score = Where (finished, float_one, probability)
    next_finished = Equal (id, zero)
    finished_int32 = Cast <to = 6> (next_finished)
    all_finished_int32 = ReduceMin <keepdims = 0> (finished_int32)
    all_finished = Cast <to = 9> (all_finished_int32)
    next_condition = Not (all_finished)
    next_state = Identity (step_next_state)
    next_weights = Identity (step_next_weights)
}
"""

_LOOP_SETUP = """
setup () => ()
{
    step_columns = Identity (encode_columns)
    step_keys = Identity (encode_keys)
    batch_shape = Shape <end = 1> (encode_columns)
    column_shape = Shape <start = 1, end = 2> (encode_columns)
    batch_size = Squeeze (batch_shape)
    column_count = Squeeze (column_shape)
    step_crops = Range (zero, batch_size, one)
    initial_previous = Expand (zero, batch_shape)
    initial_finished = Cast <to = 9> (initial_previous)
    state_shape = Concat <axis = 0> (batch_shape, hidden_shape)
    initial_state = Expand (float_zero, state_shape)
    column_indices = Range (zero, column_count, one)
    is_first_column = Equal (column_indices, zero)
    one_hot = Cast <to = 1> (is_first_column)
    weights_shape = Concat <axis = 0> (batch_shape, column_shape)
    initial_weights = Expand (one_hot, weights_shape)
    max_step_count = Add (column_count, max_extra_steps)
}
"""

_LOOP_VARIABLES = ("previous", "state", "weights", "finished")


def _create_constants(architecture: Architecture, width: int) -> list[TensorProto]:
    integers = {
        "zero": 0,
        "one": 1,
        "axis_one": [1],
        "hidden_shape": [architecture.decoder_hidden_size],
        "max_extra_steps": MAX_EXTRA_STEPS,
    }
    floats = {"float_zero": 0, "float_one": 1, "float_minus_one": -1}
    return [
        numpy_helper.from_array(architecture.compute_grid_basis(width), "encode_basis"),
        numpy_helper.from_array(Charset(architecture.characters).group_ids, "group_ids"),
        numpy_helper.from_array(np.ones((), bool), "initial_condition"),
        *(numpy_helper.from_array(np.array(value, np.int64), name) for name, value in integers.items()),
        *(numpy_helper.from_array(np.array(value, np.float32), name) for name, value in floats.items()),
    ]


def _create_loop_node(decoder_graph: onnx.GraphProto) -> onnx.NodeProto:
    body = onnx.parser.parse_graph(_LOOP_BODY)
    return helper.make_node(
        "Loop",
        inputs=["max_step_count", "initial_condition", *(f"initial_{name}" for name in _LOOP_VARIABLES)],
        outputs=[*(f"final_{name}" for name in _LOOP_VARIABLES), "all_ids", "all_scores"],
        body=helper.make_graph([*decoder_graph.node, *body.node], "greedy_step", body.input, body.output),
    )


def serialize_charset(architecture: Architecture) -> str:
    """Return the JSON list that the graph's `ids` index into."""
    return json.dumps(["", *architecture.characters])


def build_standalone_graph(model: ModelArchive, width: int | None = None) -> bytes:
    """Build a graph from 8-bit gray `pixels` (batch, height, width) to `ids` and `scores` (batch, steps)."""
    architecture = model.architecture
    widths = architecture.rectified_widths
    if width is None:
        width = architecture.select_rectified_width(_WORD_ASPECT)
    if not widths[0] <= width <= widths[-1]:
        raise RareError(f"--width must be from {widths[0]} to {widths[-1]}, got {width}")
    encoder = onnx.load_from_string(model.encoder_graph)
    encoder_graph = compose.add_prefix_graph(encoder.graph, "encode_")
    decoder_graph = compose.add_prefix_graph(onnx.load_from_string(model.decoder_graph).graph, "step_")
    nodes = [
        helper.make_node("Identity", ["pixels"], ["encode_crops"]),
        *encoder_graph.node,
        *onnx.parser.parse_graph(_LOOP_SETUP).node,
        _create_loop_node(decoder_graph),
        *(helper.make_node("Transpose", [f"all_{name}"], [name], perm=[1, 0]) for name in ("ids", "scores")),
    ]
    input_shape: list[int | str] = ["batch", *architecture.get_input_size(width)]
    graph = helper.make_graph(
        nodes,
        "rare-ocr",
        inputs=[helper.make_tensor_value_info("pixels", TensorProto.UINT8, input_shape)],
        outputs=[
            helper.make_tensor_value_info("ids", TensorProto.INT64, ["batch", "steps"]),
            helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["batch", "steps"]),
        ],
        initializer=[*encoder_graph.initializer, *decoder_graph.initializer, *_create_constants(architecture, width)],
    )
    opsets = [opset for opset in encoder.opset_import if not opset.domain]
    standalone = helper.make_model(graph, opset_imports=opsets, ir_version=encoder.ir_version, producer_name="rare-ocr")
    metadata = {"charset": serialize_charset(architecture), "end_id": "0", "rectified_width": str(width)}
    helper.set_model_props(standalone, metadata)
    onnx.checker.check_model(standalone)
    return bytes(standalone.SerializeToString())
