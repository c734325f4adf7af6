"""The guard: its table of assets, and the payments that it has not seen the end of."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _json, _native
from .._errors import native
from .._governor import AsyncGovernor, Governor
from ._payment import Offer, Payment, header

if TYPE_CHECKING:
    import httpx
    import requests
    from x402 import x402Client, x402ClientSync


class Asset(NamedTuple):
    """A token on an EVM chain such as `eip155:8453`. `symbol` is its name in the policy."""

    network: str
    address: str
    symbol: str
    decimals: int


class Guard:
    """Stands between a 402 and a signer. Any number of threads and tasks may share one."""

    def __init__(
        self,
        governor: Governor | AsyncGovernor,
        *,
        agent: str | None = None,
        run: str | None = None,
        intent: str | None = None,
        purpose: str | None = None,
        wait: bool | float = False,
        assets: Iterable[Asset] = (),
        trust_receipts: bool = False,
    ) -> None:
        """`assets` adds to the table. `trust_receipts` believes that an `upto` payment cost less."""
        self._governor, self._trust_receipts = governor, trust_receipts
        self._fields: dict[str, Any] = {"agent": agent, "run": run, "intent": intent}
        self._fields |= {"purpose": purpose, "wait": wait}
        self._assets = native(_native.Assets, [Asset(*asset) for asset in assets])
        self._unresolved: dict[str, Payment] = {}

    def session(self, client: "x402ClientSync") -> "requests.Session":
        """A `requests` session that pays with the official client, under this guard."""
        from ._requests import session

        return session(self, client)

    def transport(
        self, client: "x402Client", inner: "httpx.AsyncBaseTransport | None" = None
    ) -> "httpx.AsyncBaseTransport":
        """A transport for `httpx.AsyncClient` that pays with the official client, under this guard."""
        from ._httpx import Transport

        return Transport(self, client, inner)

    def offers(self, headers: Mapping[str, str], body: bytes) -> list[Offer]:
        """A 402's payable offers; if it has none, those that `payment` will refuse on the record."""
        offers = native(self._assets.offers, header(headers, "payment-required"), body)
        return [Offer(offer) for offer in offers]

    def offer(self, version: int, requirements: Mapping[str, Any]) -> Offer:
        """One member of `accepts`, for a challenge that did not come over HTTP."""
        return Offer(native(self._assets.offer, version, _json.encode(requirements)))

    def payment(self, offer: Offer, url: str, *, id: str | None = None) -> Payment:
        """For `with` or `async with`: authorizes and claims, or raises. Sign only inside it."""
        fields = self._fields | _json.decode(native(offer._native.request, url))
        spend = self._governor.spend(id, **fields)
        return Payment(spend, offer, url, self._unresolved, self._trust_receipts)

    @property
    def assets(self) -> list[Asset]:
        return [Asset(*row) for row in self._assets.rows()]

    def unresolved(self) -> list[Payment]:
        """The payments whose signature left through this guard, and that are still held."""
        return [payment for payment in list(self._unresolved.values()) if payment._is_still_held()]
