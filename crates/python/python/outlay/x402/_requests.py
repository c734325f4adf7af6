"""Paying through `requests`."""

import contextlib
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from x402 import x402ClientSync
from x402.schemas import PaymentCreationContext

from . import _official
from ._guard import Guard
from ._payment import Payment


def session(guard: Guard, client: x402ClientSync) -> requests.Session:
    if not isinstance(client, x402ClientSync):
        raise TypeError("a session needs an x402ClientSync; for an x402Client, use `transport`")
    _official.govern(client)
    paying, adapter = requests.Session(), _Adapter(guard, client)
    paying.mount("https://", adapter)
    paying.mount("http://", adapter)
    return paying


class _Adapter(HTTPAdapter):
    def __init__(self, guard: Guard, client: x402ClientSync) -> None:
        super().__init__()
        self._guard, self._client = guard, client

    def send(
        self, request: requests.PreparedRequest, *args: Any, **options: Any
    ) -> requests.Response:
        response = super().send(request, *args, **options)
        if response.status_code != 402:
            return response
        offers = _official.offers_in(self._guard, response.headers, response.content)
        if not offers:
            return response
        if not isinstance(request.body, bytes | str | None):
            # Paying for a request whose body has been used up would buy nothing.
            requests.utils.rewind_body(request)
        url, payments = str(request.url), list[Payment]()
        with contextlib.ExitStack() as stack:

            def hold(choice: PaymentCreationContext) -> None:
                payments.append(
                    stack.enter_context(_official.payment_for(self._guard, choice, url))
                )

            if offers[0].amount is None:
                stack.enter_context(self._guard.payment(offers[0], url))
            challenge = _official.narrowed(response.headers, response.content, offers)
            with _official.choosing(hold):
                payload = self._client.create_payment_payload(challenge)
            (payment,) = payments
            paid = request.copy()
            paid.headers.update(payment.headers(_official.as_json(payload)))
            response = super().send(paid, *args, **options)
            payment.finish(response.status_code, response.headers)
        return response
