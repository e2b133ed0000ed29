"""Explicit keys for the dataclass fields in `model.json`, checkpoints and recipes, independent of the field names."""

import reprlib
import sys
from collections.abc import Mapping
from dataclasses import MISSING, field, fields, is_dataclass
from typing import Any, Literal, get_args, get_origin

_KEY = "validation_alias"
"""The metadata entry that holds a field's key. Pydantic reads the same entry when it validates a recipe."""

_TYPE_DESCRIPTIONS = {int: "an integer", float: "a finite number", bool: "true or false", str: "a string"}


def stored_field(key: str, default: Any = MISSING, *, optional: bool = False) -> Any:
    """Declare a dataclass field that is stored under `key`.

    Args:
        key: The key in stored files and recipes. Changing it changes the file format.
        default: The default of the constructor and of recipes.
        optional: Whether stored files may omit `key`, because they predate it. They then get `default`.
    """
    return field(default=default, metadata={_KEY: key, "optional": optional})


def serialize_fields(record: Any) -> dict[str, Any]:
    """Convert a dataclass of stored fields to a JSON-compatible dictionary."""
    return {spec.metadata[_KEY]: _serialize_value(getattr(record, spec.name)) for spec in fields(record)}


def _serialize_value(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_serialize_value, value))
    return serialize_fields(value) if is_dataclass(value) else value


def _is_valid_scalar(value: Any, annotation: Any) -> bool:
    if get_origin(annotation) is Literal:
        return value in get_args(annotation)
    if annotation is float:
        return type(value) in (int, float) and abs(value) <= sys.float_info.max  # false for NaN
    return type(value) is annotation


def _deserialize_value(key: str, value: Any, annotation: Any) -> Any:
    if isinstance(annotation, type) and is_dataclass(annotation):
        return deserialize_fields(annotation, value)
    if get_origin(annotation) is tuple:
        item_type, *other_types = get_args(annotation)  # tuples are homogeneous
        length = None if other_types == [...] else 1 + len(other_types)
        if isinstance(value, list | tuple) and length in (None, len(value)):
            return tuple(_deserialize_value(key, item, item_type) for item in value)
        expected = f"a list of {length} items" if length else "a list"
    elif _is_valid_scalar(value, annotation):
        return value
    else:
        expected = _TYPE_DESCRIPTIONS.get(annotation, f"one of {get_args(annotation)}")
    raise ValueError(f"{key} must be {expected}, got {reprlib.repr(value)}")


def deserialize_fields[Record](record_type: type[Record], stored: Mapping[str, Any]) -> Record:
    """Invert `serialize_fields`, also after JSON has turned tuples into lists.

    Raises:
        ValueError: `stored` is not a mapping, lacks a required key, has an unknown key, or a value of the wrong type.
    """
    if not isinstance(stored, Mapping):
        raise ValueError(f"expected a JSON object, got {reprlib.repr(stored)}")
    specs = {spec.metadata[_KEY]: spec for spec in fields(record_type)}  # type: ignore[arg-type]
    if unknown_keys := sorted(stored.keys() - specs.keys()):
        raise ValueError(f"unknown keys {unknown_keys}")
    if missing_keys := [key for key, spec in specs.items() if key not in stored and not spec.metadata["optional"]]:
        raise ValueError(f"missing keys {missing_keys}")
    arguments = {specs[key].name: _deserialize_value(key, value, specs[key].type) for key, value in stored.items()}
    return record_type(**arguments)


def describe_changes(old: Mapping[str, Any], new: Mapping[str, Any], *, prefix: str = "") -> str:
    """List the keys of both mappings whose values differ, with both values. Empty if none does."""
    return "; ".join(
        f"{prefix}{key} was {old[key]!r}, is now {value!r}"
        for key, value in new.items()
        if key in old and old[key] != value
    )
