"""Python values as exact JSON, and back."""

import dataclasses
import datetime
import enum
import json
import math
import os
import uuid
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from ._errors import AmountTypeError, Error

_AMOUNTS = ("amount", "max_amount", "total")
_MAX_DEPTH = 100


def encode_fields(fields: Mapping[str, object]) -> str:
    return encode(given_fields(fields))


def given_fields(fields: Mapping[str, object]) -> dict[str, object]:
    """The fields that are not `None`, with their amounts as text."""
    given = {name: value for name, value in fields.items() if value is not None}
    for name in _AMOUNTS:
        if name in given:
            given[name] = amount_text(name, given[name])
    if type(given.get("amount_atomic", 0)) is not int:
        raise AmountTypeError("invalid", "amount_atomic must be an int")
    return given


def amount_text(name: str, amount: object) -> str:
    if isinstance(amount, str | Decimal):
        return str(amount)
    spelling = amount if isinstance(amount, int | float) else "2.50"
    raise AmountTypeError(
        "invalid",
        f'{name} must be a str or a Decimal, not {type(amount).__name__}: write "{spelling}"',
    )


def decode(text: str) -> Any:
    return json.loads(text, parse_float=Decimal)


def encode(value: object, path: tuple[str, ...] = ()) -> str:
    if len(path) > _MAX_DEPTH:
        raise Error("invalid", f"{path[0]} is nested more than {_MAX_DEPTH} deep")
    if value is None or isinstance(value, str | int):
        return json.dumps(value)
    if isinstance(value, float) and math.isfinite(value):
        return float.__repr__(value)
    if isinstance(value, Decimal) and value.is_finite():
        return str(value)
    if isinstance(value, Mapping):
        members = ((_key(key, path), item) for key, item in value.items())
        pairs = (f"{json.dumps(key)}:{encode(item, (*path, key))}" for key, item in members)
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list | tuple | set | frozenset):
        items = [encode(item, (*path, str(index))) for index, item in enumerate(value)]
        return "[" + ",".join(items if isinstance(value, list | tuple) else sorted(items)) + "]"
    return encode(_plain(value, ".".join(path)), path)


def _key(key: object, path: tuple[str, ...]) -> str:
    if isinstance(key, str):
        return key
    if type(key) is int:
        return str(key)
    raise Error("invalid", f"{'.'.join(path)} has a key of type {type(key).__name__}, not str")


def _plain(value: object, where: str) -> object:
    """Never falls back on `repr`: a rule would judge text that is not the argument."""
    if isinstance(value, float | Decimal):
        raise Error("invalid", f"{where} is {value}, which is not a finite number")
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, uuid.UUID):
        return str(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if callable(dump := getattr(value, "model_dump", None)) and hasattr(type(value), "model_dump"):
        return dump()
    raise Error("invalid", f"{where} is of type {type(value).__name__}, which has no form in JSON")
