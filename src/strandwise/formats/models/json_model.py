"""What all model files share: JSON that names its format and version."""

import functools
import itertools
import json
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

from strandwise.errors import InputError
from strandwise.output.drafts import staged
from strandwise.output.streams import open_output

from ..files.reading import PathLike, open_source

Model = TypeVar("Model")

MAX_CHARACTERS = 2**31
_PART = 2**20


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"the key {key!r} appears twice in one object")
    return entries


def _content(text: str, kind: str, latest: int) -> tuple[dict[str, Any], int]:
    content: dict[str, Any] = json.loads(text, object_pairs_hook=_without_repeats)
    if (named := content.pop("format", "strandwise-hmm")) != kind:
        raise InputError(
            f"it is not a Strandwise model for this command: its format is {str(named)[:40]!r}, "
            f"not {kind!r}"
        )
    given = content.pop("version", 1)
    if not any(given in (version, str(version)) for version in range(1, latest + 1)):
        raise InputError(
            f"it has format version {given!r}, and this Strandwise reads {latest}; upgrade it"
        )
    return content, int(given)


def read_json_model(
    path: PathLike, kind: str, latest: int, interpret: Callable[[dict[str, Any], int], Model]
) -> Model:
    """What `interpret` makes of the file's other keys and version. Errors get its name."""
    with open_source(path) as source:
        if source.kind != "JSON":
            raise source.error(f"it is not a model file, which is JSON, but {source.kind}")
        # In parts, since one read would first reserve the whole limit.
        parts = iter(functools.partial(source.text().read, _PART), "")
        text = "".join(itertools.islice(parts, MAX_CHARACTERS // _PART + 1))
    try:
        if len(text) > MAX_CHARACTERS:
            raise InputError("it is larger than the limit of 2 GiB")
        return interpret(*_content(text, kind, latest))
    except json.JSONDecodeError as error:
        message = f"it is not valid JSON at column {error.colno}: {error.msg}"
        raise source.error(message, error.lineno) from None
    except RecursionError:
        raise source.error("it is nested too deeply to be a model") from None
    except ValueError as error:
        raise source.error(str(error)) from None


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


def write_json_model(path: PathLike, kind: str, version: int, content: dict[str, Any]) -> None:
    with staged([path]) as (draft,), open_output(draft) as stream:
        stream.write(_formatted({"format": kind, "version": version, **content}) + "\n")
