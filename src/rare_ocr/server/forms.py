"""The multipart forms of the recognition routes."""

import io
import json
from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple

from fastapi import HTTPException, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field, field_validator
from starlette import datastructures

from rare_ocr.common.errors import RareError, RegionError

MAX_IMAGES = 256
MAX_REGIONS = 1000
MAX_FIELD_BYTES = 2 << 20


class LexiconSource(NamedTuple):
    """The content of one `lexicon` part."""

    filename: str
    """Its suffix selects the file format. Empty for a text field."""
    text: str


class OptionsForm(BaseModel):
    """The fields that all recognition routes share. Each may be sent as text or as a UTF-8 file."""

    model_config = ConfigDict(extra="forbid")

    lexicon: list[UploadFile | str] = Field([], description="The possible texts: one on each line, or a lexicon file.")
    pattern: str | None = Field(None, description="A regular expression that the whole text matches.")
    allow: str | None = Field(None, description="The characters that the text may contain.")
    top: int | None = Field(None, ge=1, le=20, description="The number of alternatives to return.")
    beam: int | None = Field(None, ge=1, le=64, description="The beam size; 1 is greedy decoding.")
    min_confidence: float = Field(0.0, ge=0, le=1, description="Below this confidence, the text is null.")
    regions: str | None = Field(None, description="A JSON list of boxes or polygons, in pixel coordinates.")

    @field_validator("pattern", "allow", "top", "beam", "min_confidence", "regions", mode="before")
    @classmethod
    def _read_field(cls, value: str | UploadFile) -> str:
        return _read_text(value)

    @cached_property
    def lexicon_sources(self) -> tuple[LexiconSource, ...]:
        sources = tuple(
            LexiconSource(getattr(part, "filename", ""), _read_text(part)) for part in self.lexicon if part != ""
        )
        if sum(len(source.text) for source in sources) > MAX_FIELD_BYTES:
            raise HTTPException(413, f"the lexicon parts together exceed the limit of {MAX_FIELD_BYTES >> 20} MiB")
        return sources

    @property
    def is_constrained(self) -> bool:
        return bool(self.lexicon_sources) or self.pattern is not None or self.allow is not None

    def parse_regions(self) -> list[Any]:
        if self.regions is None:
            raise RegionError("send the field 'regions', such as [[0, 0, 120, 40]]")
        try:
            regions = json.loads(self.regions)
        except (ValueError, RecursionError) as error:
            raise RegionError(f"regions is not JSON: {error}") from error
        if not isinstance(regions, list) or not all(isinstance(region, list) for region in regions):
            raise RegionError("regions must be a list of boxes or polygons, such as [[0, 0, 120, 40]]")
        if len(regions) > MAX_REGIONS:
            raise HTTPException(413, f"the request exceeds the limit of {MAX_REGIONS} regions, with {len(regions)}")
        return regions


class SingleImageForm(OptionsForm):
    image: UploadFile


class MultipleImagesForm(OptionsForm):
    image: list[UploadFile]


async def check_form_parts(request: Request) -> None:
    """A dependency for what a form model cannot see: it keeps only the last of a repeated field."""
    form = await request.form()  # FastAPI has already parsed it, under the form limits
    images = form.getlist("image")
    if not images:
        raise RareError("send an image as the multipart field 'image'")
    if any(isinstance(image, str) for image in images):
        raise RareError("image must be an uploaded file; the server opens no path or URL")
    if len(images) > MAX_IMAGES:
        raise HTTPException(413, f"the request exceeds the limit of {MAX_IMAGES} images, with {len(images)}")
    if len(images) > 1 and request.scope["route"].path != "/read/many":
        raise RareError(f"this route takes one image, got {len(images)}; send several to /read/many")
    for name, count in Counter(name for name, _ in form.multi_items()).items():
        if count > 1 and name not in ("image", "lexicon"):
            raise RareError(f"{name} must be sent once, got it {count} times")
    if request.query_params:
        raise RareError("send options as form fields, not as query parameters")


def read_upload(upload: datastructures.UploadFile, max_bytes: int = -1) -> bytes:
    upload.file.seek(0)
    return upload.file.read(max_bytes)


def _read_text(part: str | datastructures.UploadFile) -> str:
    if isinstance(part, str):
        return part.removeprefix("\ufeff")
    content = read_upload(part, MAX_FIELD_BYTES + 1)
    if len(content) > MAX_FIELD_BYTES:
        raise HTTPException(413, f"{part.filename} exceeds the limit of {MAX_FIELD_BYTES >> 20} MiB")
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()  # with universal newlines, like a file
    except UnicodeDecodeError as error:
        raise RareError(f"{part.filename} is not UTF-8 text; save it as UTF-8") from error
