"""What a payment adds to `spend`: a signature is checked before it leaves."""

import base64
import json
import logging
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from .. import _json, _native
from .._asyncio import in_thread
from .._errors import Error, native
from .._outcomes import Outcome
from .._spend import Spend

log = logging.getLogger("outlay")


class Offer:
    """One way to pay. `amount` is `None` if its token is not listed or the amount is too large."""

    def __init__(self, offer: _native.Offer) -> None:
        self._native = offer
        self.version = offer.version()
        self.amount = offer.amount()
        self.requirements: dict[str, Any] = json.loads(offer.json())


class Signed(NamedTuple):
    """What identifies a payment on its chain. `expires` is a Unix time."""

    payer: str
    nonce: str
    expires: str


class Payment:
    """If its block ends before `headers` has given the signature out, the hold is freed."""

    def __init__(
        self,
        spend: Spend,
        offer: Offer,
        url: str,
        unresolved: dict[str, "Payment"],
        trust_receipts: bool,
    ) -> None:
        self.id, self.offer, self.url = spend.id, offer, url
        self.signed: Signed | None = None
        self._spend, self._unresolved, self._trust_receipts = spend, unresolved, trust_receipts
        self._seen: dict[str, Any] = {"state": "unknown", "detail": "no answer came"}
        self._is_open = False

    @property
    def outcome(self) -> Outcome:
        return self._spend.outcome

    def headers(self, payload: Mapping[str, Any]) -> dict[str, str]:
        """Checks a signed payload against what was authorized, and gives the header that pays."""
        if not self._is_open or self.signed is not None:
            raise Error("wrong-state", "a payment gives out one signature, inside its `with` block")
        text = _json.encode(payload)
        self.signed = Signed(*native(self.offer._native.check, text))
        name = "X-PAYMENT" if self.offer.version == 1 else "PAYMENT-SIGNATURE"
        return {name: base64.b64encode(text.encode()).decode()}

    def finish(self, status: int, headers: Mapping[str, str]) -> None:
        """Takes the answer to the paid request. If it shows a payment, the block's end settles."""
        receipt = header(headers, "payment-response") or header(headers, "x-payment-response")
        seen = self.offer._native.observation(status, receipt, self._trust_receipts)
        self._seen = json.loads(seen)

    def __enter__(self) -> Self:
        self._refuse_a_second()
        self._spend.__enter__()
        return self._open()

    async def __aenter__(self) -> Self:
        if self._unresolved:
            await in_thread(self._refuse_a_second)
        await self._spend.__aenter__()
        return self._open()

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self._is_open = False
        try:
            self._end()
        except Error:
            # To raise would lose a response that has been paid for.
            log.exception("the payment %r could not be ended, and stays held", self.id)
        if self.signed is not None and self.outcome.state == "held":
            self._unresolved[self.id] = self
            log.warning(
                "the payment %r may have been taken, and stays held: %s", self.id, self.signed
            )
            if error is not None:
                error.add_note(f"outlay: the payment {self.id!r} stays held: settle or void it")

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await in_thread(lambda: self.__exit__(kind, error, traceback))

    def _open(self) -> Self:
        if self.offer.amount is None:
            self._end()
            raise Error("invalid", "the token is not in the guard's table of assets")
        self._is_open = True
        return self

    def _end(self) -> None:
        unsigned = {"state": "absent", "detail": "no signature was given out"}
        self._spend._close(unsigned if self.signed is None else self._seen)

    def _refuse_a_second(self) -> None:
        for earlier in list(self._unresolved.values()):
            if earlier.url == self.url and earlier._is_still_held():
                raise Error(
                    "unresolved",
                    f"the earlier payment {earlier.id!r} for this URL may have been taken: "
                    "settle or void it first",
                )

    def _is_still_held(self) -> bool:
        self._spend.outcome = self._spend._link.action("show", id=self.id)
        if self.outcome.state != "held":
            self._unresolved.pop(self.id, None)
        return self.outcome.state == "held"


def header(headers: Mapping[str, str], name: str) -> str | None:
    return next((value for key, value in headers.items() if key.lower() == name), None)
