"""Paying through `httpx`."""

import contextlib

import httpx
from x402 import x402Client
from x402.schemas import PaymentCreationContext

from . import _official
from ._guard import Guard
from ._payment import Payment


class Transport(httpx.AsyncBaseTransport):
    def __init__(
        self, guard: Guard, client: x402Client, inner: httpx.AsyncBaseTransport | None
    ) -> None:
        if not isinstance(client, x402Client):
            raise TypeError("a transport needs an x402Client; for an x402ClientSync, use `session`")
        _official.govern(client)
        self._guard, self._client = guard, client
        self._inner = inner or httpx.AsyncHTTPTransport()

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        content = await request.aread()
        response = await self._inner.handle_async_request(request)
        if response.status_code != 402:
            return response
        offers = _official.offers_in(self._guard, response.headers, await response.aread())
        if not offers:
            return response
        url, payments = str(request.url), list[Payment]()
        async with contextlib.AsyncExitStack() as stack:

            async def hold(choice: PaymentCreationContext) -> None:
                payment = _official.payment_for(self._guard, choice, url)
                payments.append(await stack.enter_async_context(payment))

            if offers[0].amount is None:
                await stack.enter_async_context(self._guard.payment(offers[0], url))
            challenge = _official.narrowed(response.headers, response.content, offers)
            with _official.choosing(hold):
                payload = await self._client.create_payment_payload(challenge)
            (payment,) = payments
            paid = httpx.Request(
                request.method,
                request.url,
                headers=request.headers,
                stream=httpx.ByteStream(content),
                extensions=request.extensions,
            )
            paid.headers.update(payment.headers(_official.as_json(payload)))
            response = await self._inner.handle_async_request(paid)
            payment.finish(response.status_code, response.headers)
        return response

    async def aclose(self) -> None:
        await self._inner.aclose()
