"""How a trainer reports that it could not finish."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Failed:
    message: str
    traceback: str
    retry: bool  # false when another attempt would only fail the same way
