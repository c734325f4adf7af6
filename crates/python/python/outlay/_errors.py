"""The exceptions."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from . import _native
from ._outcomes import Outcome

P = ParamSpec("P")
T = TypeVar("T")


class Error(Exception):
    """A command that did nothing, unless its `code` is `uncertain`."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class AmountTypeError(Error, TypeError):
    """An amount that is neither a `str` nor a `Decimal`. Its code is `invalid`."""


class Refused(Error):
    """A wrapper did not act, because `outcome` may not proceed. Its code is `refused`."""

    def __init__(self, outcome: Outcome, why: str | None = None) -> None:
        self.outcome, self._why = outcome, why or _why_not(outcome)
        super().__init__("refused", f"the action {outcome.id!r} may not proceed: {self._why}")

    def __reduce__(self) -> tuple[type["Refused"], tuple[Outcome, str]]:
        return type(self), (self.outcome, self._why)


def _why_not(outcome: Outcome) -> str:
    decision = f"{outcome.verdict} by {outcome.control}: {outcome.reason}"
    if outcome.state == "refused":
        return decision
    return "it has been run already" if outcome.claimed else f"it is {outcome.state} ({decision})"


def native(function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Calls into Rust, and raises its failure as an `Error`."""
    try:
        return function(*args, **kwargs)
    except _native.Failure as failure:
        raise Error(*failure.args) from None
