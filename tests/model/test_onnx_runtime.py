import onnxruntime
import pytest

from rare_ocr import RareError
from rare_ocr.model.archive import load_model
from rare_ocr.model.onnx_runtime import OnnxModelRunner
from tests.helpers.models import STORED_MODEL


def test_runner_preloads_libraries_for_cuda_only(monkeypatch, capsys):
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print("preloaded"))
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    OnnxModelRunner(load_model(STORED_MODEL), "cpu")
    assert capsys.readouterr() == ("", "")
    with pytest.raises(RareError, match=r"CUDA is not available.*onnxruntime-gpu\[cuda,cudnn\]"):
        OnnxModelRunner(load_model(STORED_MODEL), "cuda")
    assert capsys.readouterr() == ("", "preloaded\n")
