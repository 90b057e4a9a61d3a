"""Measure speech quality, and say why it changed.

Each command is one function here. Names load on first use, so that importing is instant.
"""

import importlib
from typing import TYPE_CHECKING, Any

from speechgauge.errors import InputError, SpeechGaugeError
from speechgauge.version import __version__

if TYPE_CHECKING:
    from speechgauge.audio.files import read_audio, write_audio
    from speechgauge.audio.signal import Signal
    from speechgauge.measures.catalogue import MEASURES
    from speechgauge.studies.assess import assess
    from speechgauge.studies.campaign import campaign
    from speechgauge.studies.demo import demo
    from speechgauge.studies.drive import drive
    from speechgauge.studies.enhance import enhance
    from speechgauge.studies.level import level
    from speechgauge.studies.map_apply import map_apply
    from speechgauge.studies.map_fit import map_fit
    from speechgauge.studies.prepare import check_samples, prepare
    from speechgauge.studies.result import Result
    from speechgauge.studies.score import score
    from speechgauge.studies.stationarity import stationarity
    from speechgauge.studies.storage import load, redraw
    from speechgauge.studies.sweep import dry_run, sweep
    from speechgauge.studies.transmit import transmit
    from speechgauge.studies.validate import validate

__all__ = [
    "MEASURES", "InputError", "Result", "Signal", "SpeechGaugeError", "__version__", "assess",
    "campaign", "check_samples", "demo", "drive", "dry_run", "enhance", "level", "load",
    "map_apply", "map_fit", "prepare", "read_audio", "redraw", "score", "stationarity", "sweep",
    "transmit", "validate", "write_audio",
]  # fmt: skip

_HOMES = {
    "MEASURES": "measures.catalogue",
    "Result": "studies.result",
    "Signal": "audio.signal",
    "check_samples": "studies.prepare",
    "dry_run": "studies.sweep",
    "load": "studies.storage",
    "read_audio": "audio.files",
    "redraw": "studies.storage",
    "write_audio": "audio.files",
}
"""Modules of the names that have no study module of their own name."""


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'speechgauge' has no attribute '{name}'")
    home = _HOMES.get(name, f"studies.{name}")
    return getattr(importlib.import_module(f"speechgauge.{home}"), name)


def __dir__() -> list[str]:
    return __all__
