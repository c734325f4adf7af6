"""A governor for AI agents: one call decides, holds the budget and leaves evidence."""

from . import _native
from ._errors import AmountTypeError, Error, Refused
from ._fields import Amount
from ._governor import AsyncGovernor, Governor
from ._outcomes import Answer, Outcome, View
from ._spend import Spend

__version__: str = _native.VERSION
__all__ = [
    "Amount",
    "AmountTypeError",
    "Answer",
    "AsyncGovernor",
    "Error",
    "Governor",
    "Outcome",
    "Refused",
    "Spend",
    "View",
]
