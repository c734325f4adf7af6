"""Posts to a URL: plainly, inside `spend`, or as an x402 payment."""

import http.client
import sys

WRAPPER, URL = sys.argv[1:]
SELLER = "0x" + "1" * 40
OFFER = {
    "scheme": "exact",
    "network": "eip155:8453",
    "asset": "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913",
    "payTo": SELLER,
    "amount": "1000000",
}


class NotConnected(Exception):
    pass


def connect():
    scheme, address = URL.split("://")
    kind = http.client.HTTPSConnection if scheme == "https" else http.client.HTTPConnection
    connection = kind(address)
    try:
        connection.connect()
    except OSError as error:
        raise NotConnected from error
    return connection


def post(connection, headers=None):
    connection.request("POST", "/", "{}", headers or {})
    return connection.getresponse().status


if WRAPPER == "post":
    post(connect())
elif WRAPPER == "spend":
    import outlay

    with outlay.Governor().spend(amount="1", void_on=NotConnected):
        post(connect())
else:
    import outlay.x402

    guard = outlay.x402.Guard(outlay.Governor())
    with guard.payment(guard.offer(2, OFFER), URL) as payment:
        connection = connect()
        transfer = {"from": SELLER, "to": SELLER, "value": "1000000", "nonce": "0x1"}
        signed = {"authorization": transfer | {"validBefore": "9"}}
        headers = payment.headers({"x402Version": 2, "accepted": OFFER, "payload": signed})
        payment.finish(post(connection, headers), {})
