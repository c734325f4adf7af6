"""The types of commands' fields."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, TypeAlias, TypedDict

Amount: TypeAlias = str | Decimal


class Action(TypedDict, total=False):
    """The fields of `authorize`, other than its id. `None` leaves one out."""

    agent: str | None
    channel: str | None
    amount: Amount | None
    amount_atomic: int | None
    asset: str | None
    counterparty: str | None
    resource: str | None
    targets: Sequence[Mapping[str, str]] | None
    tool: str | None
    args: Mapping[str, Any] | None
    risk: str | None
    purpose: str | None
    run: str | None
    intent: str | None
    sanctioned: bool | None
    dry_run: bool | None
    upstream: Sequence[str] | None
    claims: Sequence[Mapping[str, Any]] | None
    labels: Mapping[str, str] | None
    quantities: Mapping[str, int] | None


class Money(TypedDict, total=False):
    amount: Amount | None
    amount_atomic: int | None


class Vote(TypedDict, total=False):
    note: str | None
    seen: str | None


class Page(TypedDict, total=False):
    after: str | None
    limit: int | None
