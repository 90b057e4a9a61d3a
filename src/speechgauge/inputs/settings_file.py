"""Study and campaign files: TOML, with paths that are relative to the file."""

import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BeforeValidator

from speechgauge.errors import InputError
from speechgauge.inputs.text import file_hash, read_text

MAX_BYTES = 20_000_000
T = TypeVar("T")


def _listed(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return value.tolist()
    return list(value) if isinstance(value, list | tuple | range) else [value]


Listed = Annotated[list[T], BeforeValidator(_listed)]
"""A list, for which one value may stand."""


@dataclass(frozen=True)
class SettingsFile:
    """A file's values, its name for messages, and its hash by its name.

    Paths to audio start from ``folder``. Programs and modules are looked for in ``home``.
    """

    values: dict[str, Any]
    where: str
    folder: Path
    home: Path
    hashes: dict[str, str]


def read_settings(
    source: str | os.PathLike[str] | Mapping[str, Any], data: str | os.PathLike[str] | None = None
) -> SettingsFile:
    """Read a file, or take a dict with its keys. ``data`` replaces the file's folder."""
    if data is not None and not Path(data).is_dir():
        raise InputError(f"{data}: no such folder; --data is where the file's paths start")
    if isinstance(source, Mapping):
        return SettingsFile(
            dict(source), "the settings", Path(data or "").absolute(), Path.cwd(), {}
        )
    path = Path(source)
    text = read_text(path, MAX_BYTES).replace("\N{NO-BREAK SPACE}", " ")
    lines = ["" if line.startswith("```") else line for line in text.split("\n")]
    try:
        values = tomllib.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: is not valid TOML: {error}. Words need straight quotes, decimals a point, "
            "and a path with backslashes 'single quotes'"
        ) from None
    home = path.absolute().parent
    return SettingsFile(
        _tidy(values), str(path), Path(data or home).absolute(), home, {str(path): file_hash(path)}
    )


def _tidy(values: dict[str, Any]) -> dict[str, Any]:
    """Lower the case of the top keys, unless two would become one."""
    lowered = {key.strip().lower(): value for key, value in values.items()}
    return lowered if len(lowered) == len(values) else values
