"""The official x402 client as the signer: it picks among our offers, and signs only when held."""

import base64
import contextlib
import json
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any

from pydantic import BaseModel, ValidationError
from x402 import x402Client, x402ClientSync
from x402.schemas import PaymentCreationContext, PaymentRequired, PaymentRequiredV1

from .._errors import Error
from ._guard import Guard
from ._payment import Offer, Payment

# With these, the client would also sign an allowance, which no one has authorized.
_ALLOWANCES = ("eip2612GasSponsoring", "erc20ApprovalGasSponsoring")

_on_choice: ContextVar[Callable[[PaymentCreationContext], Any]] = ContextVar("outlay.x402")
_governed: weakref.WeakSet[x402Client | x402ClientSync] = weakref.WeakSet()


def govern(client: x402Client | x402ClientSync) -> None:
    """From now on, the client signs nothing outside `choosing`."""
    if client not in _governed:
        _governed.add(client)
        client.on_before_payment_creation(_before_signing)


@contextlib.contextmanager
def choosing(on_choice: Callable[[PaymentCreationContext], Any]) -> Iterator[None]:
    """Calls `on_choice` once the client has picked an offer, and before it signs."""
    token = _on_choice.set(on_choice)
    try:
        yield
    finally:
        _on_choice.reset(token)


def narrowed(
    headers: Mapping[str, str], body: bytes, offers: list[Offer]
) -> PaymentRequired | PaymentRequiredV1:
    """The challenge that `offers` were read from, with no other offers."""
    encoded = headers.get("payment-required")
    fields = json.loads(body if encoded is None else base64.b64decode(encoded + "=="))
    fields["accepts"] = [offer.requirements for offer in offers]
    if isinstance(extensions := fields.get("extensions"), dict):
        for name in _ALLOWANCES:
            extensions.pop(name, None)
    try:
        if offers[0].version == 1:
            return PaymentRequiredV1.model_validate(fields)
        return PaymentRequired.model_validate(fields)
    except ValidationError as error:
        raise Error("invalid", f"the x402 client cannot read the 402: {error}") from error


def payment_for(guard: Guard, choice: PaymentCreationContext, url: str) -> Payment:
    version = choice.payment_required.x402_version
    return guard.payment(guard.offer(version, as_json(choice.selected_requirements)), url)


def offers_in(guard: Guard, headers: Mapping[str, str], body: bytes) -> list[Offer]:
    """Nothing for a 402 that is not x402's, which is then the caller's to read."""
    if "payment-required" in headers or b"x402Version" in body:
        return guard.offers(headers, body)
    return []


def as_json(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def _before_signing(choice: PaymentCreationContext) -> Any:
    on_choice = _on_choice.get(None)
    if on_choice is None:
        raise Error("forbidden", "this x402 client is governed: pay through its guard")
    return on_choice(choice)
