"""Checked, frozen settings, and the words for what is wrong with them."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from speechgauge.errors import InputError, unknown


class Settings(BaseModel):
    """Base of a system's parameters and of a settings file. Unknown keys are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_truth_as_number(cls, value: Any, info: Any) -> Any:
        items = value if isinstance(value, list) else [value]
        wanted = cls.model_fields[info.field_name].annotation
        if wanted is not bool and any(isinstance(item, bool) for item in items):
            raise ValueError("true and false are not values for this")
        return value

    @classmethod
    def checked(cls, values: Mapping[str, Any], where: str) -> Self:
        """Return the settings, or raise one error that lists every fault after ``where``."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            faults = dict.fromkeys(cls._describe(fault) for fault in error.errors())
            raise InputError(f"{where}: {' '.join(faults)}") from None

    @classmethod
    def _describe(cls, fault: Any) -> str:
        key = str(fault["loc"][0]) if fault["loc"] else ""
        if fault["type"] == "extra_forbidden":
            return unknown("key", key, cls.model_fields)
        if fault["type"] == "missing":
            return f"'{key}' is missing; add it."
        reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        return f"{key} = {fault['input']!r:.60} cannot be used: {reason}." if key else f"{reason}."
