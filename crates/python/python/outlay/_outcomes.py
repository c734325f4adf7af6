"""What commands answer: their JSON, with attributes."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any, Literal


class View(Mapping[str, Any]):
    """A JSON object that cannot be changed, whose members are also attributes."""

    __slots__ = ("_members",)

    def __init__(self, members: dict[str, Any]) -> None:
        self._members = members

    def to_dict(self) -> dict[str, Any]:
        """The same as `--json` prints."""
        return copy.deepcopy(self._members)

    def __getitem__(self, key: str) -> Any:
        return _viewed(self._members[key])

    def __getattr__(self, name: str) -> Any:
        if name != "_members" and name in self._members:
            return self[name]
        raise AttributeError(f"{type(self).__name__} has no {name!r}", name=name, obj=self)

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._members]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._members!r})"


class Answer(View):
    """The answer to a command that is not about one action. It is neither true nor false."""

    __slots__ = ()

    def __bool__(self) -> bool:
        raise TypeError("this answer is no permission, so it has no truth value: test a member")


class Outcome(View):
    """An action as it stands. It is true only when it may proceed."""

    __slots__ = ()

    id: str
    verdict: Literal["APPROVE", "REVIEW", "ESCALATE", "REJECT"]
    control: str
    rule: str | None
    proceed: bool
    state: Literal["held", "pending", "refused", "settled", "voided", "denied", "expired"] | None
    repeat: bool
    amount: str | None
    binding: str | None
    tightest: str | None
    constraints: View
    reasons: list[View]
    envelopes: View
    facts: View
    agent: str
    channel: str
    asset: str | None
    counterparty: str | None
    tool: str | None
    targets: list[View]
    at: str
    seq: int | None
    request: View | None
    dry_run: bool
    claimed: bool
    overrun: bool
    estimated: bool
    disputed: bool
    erased: bool
    refunded: str | None
    attempt: View | None
    seen: str | None
    expires: str | None
    quorum: int | None
    approvers: list[list[str]]
    approvals: list[str]
    denied_by: str | None
    answers: list[View]
    rewrite: list[View]
    alerts: list[View]
    observed: list[View]
    warnings: list[str]

    @property
    def reason(self) -> str:
        """The reason that decided, as a sentence."""
        for finding in self.reasons:
            if (finding.control, finding.get("verdict")) == (self.control, self.verdict):
                return str(finding.get("detail", ""))
        return ""

    def __bool__(self) -> bool:
        return self.proceed

    def __getattr__(self, name: str) -> Any:
        # The JSON leaves out what is false, empty or not there.
        kind = Outcome.__annotations__.get(name)
        if kind is None or name in self._members:
            return super().__getattr__(name)
        if kind is bool:
            return False
        return [] if getattr(kind, "__origin__", None) is list else None

    def __repr__(self) -> str:
        shown = ("id", "verdict", "control", "state", "proceed", "amount")
        return f"Outcome({', '.join(f'{name}={getattr(self, name)!r}' for name in shown)})"


def _viewed(value: Any) -> Any:
    if isinstance(value, dict):
        return View(value)
    return [_viewed(item) for item in value] if isinstance(value, list) else value
