"""These functions carry numbers that are not finite into SQLite and JSON."""

import json
import math
from typing import Any


def stored(value: float) -> float | str:
    """SQLite would turn NaN into NULL, which aggregates skip. `float()` reads either form back."""
    return "NaN" if value != value else value


def valid_json(value: Any, indent: int | None = None) -> str:
    """Strict JSON has no NaN or infinity, so they become the strings that `float()` reads."""
    return json.dumps(_finite(value), indent=indent, allow_nan=False)


def _finite(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return value
