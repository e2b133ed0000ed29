"""A DBNet text detector in ONNX format, on ONNX Runtime."""

import importlib.util
import os
from pathlib import Path

import cv2
import numpy as np

from rare_ocr.common.array_types import FloatArray, Pixels
from rare_ocr.common.errors import ModelError
from rare_ocr.model.onnx_runtime import Device, create_session

INSTALL_COMMAND = "pip install 'rare-ocr[detect]'"

_STRIDE = 32
"""The network's input sides must be multiples of this."""
_MIN_WEIGHT_MAGNITUDE = 1e-20
"""Smaller weights are, or produce, subnormal floats, on which x86 processors are many times slower."""


def find_default_detector() -> Path:
    """Locate the DBNet file in the `rapidocr` package, without importing the package.

    Raises:
        ModelError: The package is not installed, or holds no detector.
    """
    package = importlib.util.find_spec("rapidocr")
    if package is None or package.origin is None:
        raise ModelError(f"text detection needs the extra 'detect': {INSTALL_COMMAND}")
    model_directory = Path(package.origin).with_name("models")
    # RapidOCR downloads other detectors into the same directory, so the bundled one is preferred.
    paths = [*model_directory.glob("PP-OCRv6_det_small.onnx"), *sorted(model_directory.glob("*det*.onnx"))]
    if not paths:
        raise ModelError(f"{model_directory} holds no detector; specify a DBNet file in ONNX format as the detector")
    return paths[0]


class DBNet:
    """Maps an image to the probability that each pixel lies in a text kernel. Safe to share between threads."""

    def __init__(self, path: str | os.PathLike[str], device: Device = "cpu", thread_count: int = 1) -> None:
        self._path = os.fspath(path)
        try:
            self._session = create_session(_flush_subnormal_weights(Path(path).read_bytes()), device, thread_count)
        except OSError as error:
            raise ModelError(f"cannot open the detector {self._path}: {error.strerror}") from error
        except ModelError as error:
            raise ModelError(f"the detector {self._path} is not a valid ONNX model: {error}") from error
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 4:
            raise ModelError(f"the detector {self._path} must have one input of shape (1, 3, height, width)")
        self._input_name = inputs[0].name
        self._fixed_size = [side if isinstance(side, int) and side > 0 else None for side in inputs[0].shape[:1:-1]]

    def compute_probabilities(self, pixels: Pixels, scale: float) -> FloatArray:
        """The probability map of `pixels`, resized by about `scale`, or to the graph's fixed size if it has one."""
        width, height = (
            fixed_side or max(1, round(side * scale / _STRIDE)) * _STRIDE
            for fixed_side, side in zip(self._fixed_size, pixels.shape[1::-1], strict=True)
        )
        resized = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
        # As in RapidOCR: BGR, from -1 to 1.
        bgr = cv2.cvtColor(resized, cv2.COLOR_GRAY2BGR if resized.ndim == 2 else cv2.COLOR_RGB2BGR)
        batch = np.ascontiguousarray(bgr.transpose(2, 0, 1)[None], np.float32) / 127.5 - 1
        try:
            output = self._session.run(None, {self._input_name: batch})[0]
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise ModelError(f"the detector {self._path} failed on an input of shape {batch.shape}: {error}") from error
        if output.ndim not in (3, 4) or output.shape[:-2] not in ((1,), (1, 1)):
            raise ModelError(
                f"the detector {self._path} must return a probability map of shape (1, 1, height, width), "
                f"got {output.shape}"
            )
        if not -0.01 <= output.min() <= output.max() <= 1.01:
            raise ModelError(f"the detector {self._path} must return probabilities from 0 to 1; append a sigmoid")
        return output.reshape(output.shape[-2:])


def _flush_subnormal_weights(graph: bytes) -> bytes:
    """Set negligible weights to zero, if `onnx` is installed. PP-OCRv6 then gives the same output in half the time.

    ONNX Runtime's own `session.set_denormal_as_zero` acts only on the first session of a process, in one thread.
    """
    try:
        import onnx
    except ImportError:
        return graph
    try:
        model = onnx.load_model_from_string(graph)
    except Exception as error:  # protobuf's DecodeError
        raise ModelError(str(error)) from error
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and tensor.raw_data:
            weights = np.frombuffer(tensor.raw_data, "<f4")
            tensor.raw_data = np.where(np.abs(weights) < _MIN_WEIGHT_MAGNITUDE, 0, weights).tobytes()
    return model.SerializeToString()
