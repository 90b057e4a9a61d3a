"""The built-in enhancers, by name."""

from collections.abc import Mapping
from typing import Any

from speechgauge.errors import InputError, unknown
from speechgauge.systems.enhancers.base import Enhancer
from speechgauge.systems.enhancers.decision_directed import MmseLsa, MmseStsa, Wiener
from speechgauge.systems.enhancers.identity import Identity
from speechgauge.systems.enhancers.spectral_subtraction import SpectralSubtraction

ENHANCERS: dict[str, type[Enhancer]] = {
    "mmse-stsa": MmseStsa,
    "mmse-lsa": MmseLsa,
    "wiener": Wiener,
    "spectral-subtraction": SpectralSubtraction,
    "identity": Identity,
}


def make_enhancer(name: str, parameters: Mapping[str, Any]) -> Enhancer:
    """Return a built-in enhancer with checked parameters."""
    key = name.strip().lower().replace("_", "-")
    if key not in ENHANCERS:
        raise InputError(unknown("system", name, ENHANCERS))
    return ENHANCERS[key].checked(parameters, f"system {key}")
