"""Model files: JSON with a format version, described in docs/model-files.md."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from strandwise.errors import InputError
from strandwise.hmm import HMM
from strandwise.hmm.description import describe, model_from

from .reading import PathLike, open_source
from .writing import open_output, staged

FORMAT = "strandwise-hmm"
VERSION = 1
MAX_CHARACTERS = 2**31
_EXTRAS = {"description": str, "trained_on": dict, "columns": list, "cpg": dict}


@dataclass(frozen=True)
class ModelFile:
    model: HMM
    description: str = ""
    trained_on: dict[str, Any] = field(default_factory=dict)
    columns: list[str] = field(default_factory=list)  # of a table, that hold the observations
    cpg: dict[str, Any] = field(default_factory=dict)  # how `strandwise cpg call` uses the model


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"the key {key!r} appears twice in one object")
    return entries


def _interpret(content: Any) -> ModelFile:
    if not isinstance(content, dict) or content.pop("format", FORMAT) != FORMAT:
        raise InputError("it is not a Strandwise model")
    version = content.pop("version", 1)
    if version not in (VERSION, str(VERSION)):
        raise InputError(
            f"it has format version {version!r}, and this Strandwise reads {VERSION}; upgrade it"
        )
    extras = {key: content.pop(key) for key in _EXTRAS if key in content}
    for key, value in extras.items():
        if not isinstance(value, _EXTRAS[key]):
            kind = {str: "text", dict: "an object", list: "a list"}[_EXTRAS[key]]
            raise InputError(f"{key} must be {kind}")
    if not all(isinstance(column, str) for column in extras.get("columns", ())):
        raise InputError("columns must be a list of names")
    return ModelFile(model_from(content), **extras)


def read_model_file(path: PathLike) -> ModelFile:
    with open_source(path) as source:
        if source.head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] != b"{" and source.head[:1] < b"\xfe":
            raise source.error("it is not a model file, which is JSON and starts with '{'")
        text = source.text().read(MAX_CHARACTERS + 1)
    try:
        if len(text) > MAX_CHARACTERS:
            raise InputError("it is larger than the limit of 2 GiB")
        return _interpret(json.loads(text, object_pairs_hook=_without_repeats))
    except json.JSONDecodeError as error:
        message = f"it is not valid JSON at column {error.colno}: {error.msg}"
        raise source.error(message, error.lineno) from None
    except RecursionError:
        raise source.error("it is nested too deeply to be a model") from None
    except ValueError as error:
        raise source.error(str(error)) from None


def read_model(path: PathLike) -> HMM:
    return read_model_file(path).model


def _formatted(value: Any, indent: str = "") -> str:
    """JSON in which each innermost list or object is one line."""
    inner = value.values() if isinstance(value, dict) else value
    if not isinstance(value, dict | list) or not any(isinstance(v, dict | list) for v in inner):
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    deeper = indent + " "
    lines = [_formatted(item, deeper) for item in inner]
    if isinstance(value, dict):
        lines = [f"{_formatted(key)}: {line}" for key, line in zip(value, lines, strict=True)]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{deeper}" + f",\n{deeper}".join(lines) + f"\n{indent}{closing}"


def write_model_file(saved: ModelFile, path: PathLike) -> None:
    extras = {key: getattr(saved, key) for key in _EXTRAS if getattr(saved, key)}
    content = {"format": FORMAT, "version": VERSION, **extras, **describe(saved.model)}
    with staged([path]) as (draft,), open_output(draft) as stream:
        stream.write(_formatted(content) + "\n")


def write_model(model: HMM, path: PathLike, *, trained_on: dict[str, Any] | None = None) -> None:
    """Reading it back gives the same parameters, bit for bit."""
    write_model_file(ModelFile(model, trained_on=trained_on or {}), path)
