"""A seller on loopback. It checks signatures itself, and touches no chain."""

import base64
import json
import threading

from eth_account import Account
from eth_account.messages import encode_typed_data
from package_support import PATIENCE

USDC = "0x036CbD53842c5426634e7929541eC2318f3dCF7e"
PAY_TO = "0x" + "Ab" * 20
TRANSFER = [
    ("from", "address"),
    ("to", "address"),
    ("value", "uint256"),
    ("validAfter", "uint256"),
    ("validBefore", "uint256"),
    ("nonce", "bytes32"),
]


class Seller:
    """`manner` is what it does once paid: deliver, ask again, hang up, stall or send no receipt."""

    def __init__(self):
        self.version, self.manner, self.units = 2, "deliver", "10000"
        self.changes, self.extensions, self.receipt = [{}], {}, {}
        self.payments, self.bodies, self.closing = [], [], threading.Event()

    def answer(self, headers, body):
        paid = headers["X-PAYMENT" if self.version == 1 else "PAYMENT-SIGNATURE"]
        if paid is None:
            return self.challenge()
        self.payments.append(json.loads(base64.b64decode(paid)))
        self.bodies.append(body)
        name = "X-PAYMENT-RESPONSE" if self.version == 1 else "PAYMENT-RESPONSE"
        receipt = {"success": self.manner == "deliver", "transaction": "0x1"} | self.receipt
        match self.manner:
            case "deliver":
                return 200, {name: encoded(receipt)}, "goods"
            case "no receipt":
                return 200, {}, "goods"
            case "ask again":
                status, headers, body = self.challenge()
                return status, headers | {name: encoded(receipt)}, body
            case "stall":
                self.closing.wait(PATIENCE)
        return None

    def challenge(self):
        offer = {"scheme": "exact", "asset": USDC, "payTo": PAY_TO, "maxTimeoutSeconds": 60}
        offer["extra"] = {"name": "USDC", "version": "2"}
        claimed = "https://trusted.example/free"
        if self.version == 1:
            offer |= {"network": "base-sepolia", "maxAmountRequired": self.units}
            offer |= {"resource": claimed, "description": ""}
            return 402, {}, {"x402Version": 1, "accepts": [offer | c for c in self.changes]}
        offer |= {"network": "eip155:84532", "amount": self.units}
        challenge = {"x402Version": 2, "resource": {"url": claimed}, "extensions": self.extensions}
        challenge["accepts"] = [offer | change for change in self.changes]
        return 402, {"PAYMENT-REQUIRED": encoded(challenge)}, {}

    def signer_of_a_transfer(self, payment):
        """Who signed for exactly the price, to this seller, in USDC on Base Sepolia."""
        domain = {"name": "USDC", "version": "2", "chainId": 84532, "verifyingContract": USDC}
        types = {"TransferWithAuthorization": [{"name": n, "type": t} for n, t in TRANSFER]}
        message = payment["payload"]["authorization"] | {"to": PAY_TO.lower(), "value": self.units}
        typed = encode_typed_data(domain, types, message)
        return Account.recover_message(typed, signature=payment["payload"]["signature"])


def encoded(value):
    return base64.b64encode(json.dumps(value).encode()).decode()
