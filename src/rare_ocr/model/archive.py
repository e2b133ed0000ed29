"""The `.rare` file: a ZIP archive of a JSON header, two ONNX graphs and the float weights. It holds no code."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rare_ocr.common.errors import ModelError
from rare_ocr.common.file_io import write_atomically
from rare_ocr.model.architecture import Architecture
from rare_ocr.model.calibration import Calibration
from rare_ocr.model.stored_fields import deserialize_fields, serialize_fields

FORMAT_NAME = "rare-ocr model"
FORMAT_VERSION = 1
DEFAULT_MODEL_PATH = Path(__file__).parent.with_name("default.rare")

_MAX_UNCOMPRESSED_BYTES = 1 << 30
_HEADER = "model.json"
_ENCODER_GRAPH = "encode.onnx"
_DECODER_GRAPH = "step.onnx"
_WEIGHTS = "weights.safetensors"


@dataclass(frozen=True)
class ModelArchive:
    architecture: Architecture
    encoder_graph: bytes = field(repr=False)
    decoder_graph: bytes = field(repr=False)
    weights: bytes = field(repr=False)
    calibration: Calibration = field(default_factory=Calibration)
    origin: dict[str, Any] = field(default_factory=dict)
    """The model's provenance, which `rare info` prints."""
    format_version: int = field(default=FORMAT_VERSION, compare=False)
    """That of the file that the model was loaded from. `save_archive` writes the current format."""

    def save_archive(self, path: Path) -> None:
        header = {"format": FORMAT_NAME, "version": FORMAT_VERSION, "network": serialize_fields(self.architecture)}
        header |= {"calibration": serialize_fields(self.calibration), "origin": self.origin}
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header, indent=1))
            archive.writestr(zipfile.ZipInfo(_ENCODER_GRAPH), self.encoder_graph)
            archive.writestr(zipfile.ZipInfo(_DECODER_GRAPH), self.decoder_graph)
            archive.writestr(zipfile.ZipInfo(_WEIGHTS), self.weights)
        write_atomically(path, content.getvalue())


def _read_header(archive: zipfile.ZipFile) -> dict[str, Any]:
    header = json.loads(archive.read(_HEADER)) if _HEADER in archive.namelist() else {}
    if not isinstance(header, dict) or header.get("format") != FORMAT_NAME:
        raise ModelError(f"{archive.filename} is not a rare-ocr model")
    version = header.get("version")
    if type(version) is not int or version < 1:
        raise ValueError(f"version must be a positive integer, got {version!r}")
    if version > FORMAT_VERSION:
        raise ModelError(f"{archive.filename} has format {version}, from a newer rare-ocr; upgrade to read it")
    for key in ("network", "calibration", "origin"):
        if not isinstance(header.get(key), dict):
            raise ValueError(f"{key} must be a JSON object, got {header.get(key)!r}")
    return header


def load_model(path: Path = DEFAULT_MODEL_PATH, *, with_weights: bool = True) -> ModelArchive:
    """Load a `.rare` file. Inference needs no `weights`, which are half of the file."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MAX_UNCOMPRESSED_BYTES:
                raise ModelError(f"{path} exceeds the limit of 1 GiB uncompressed")
            header = _read_header(archive)
            return ModelArchive(
                architecture=deserialize_fields(Architecture, header["network"]),
                calibration=deserialize_fields(Calibration, header["calibration"]),
                origin=header["origin"],
                format_version=header["version"],
                encoder_graph=archive.read(_ENCODER_GRAPH),
                decoder_graph=archive.read(_DECODER_GRAPH),
                weights=archive.read(_WEIGHTS) if with_weights else b"",
            )
    except ModelError:
        raise
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror or error}") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ModelError(f"{path} is corrupt or not a rare-ocr model: {error}") from error
