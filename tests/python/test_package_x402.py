"""The x402 guard, with the official client and a key that lasts for one test."""

import asyncio
import re

import httpx
import outlay
import pytest
import requests
from eth_account import Account
from outlay.x402 import Asset, Guard
from package_support import PATIENCE, ROOT, cli, serving, used
from x402 import x402Client, x402ClientSync
from x402.mechanisms.evm import EthAccountSigner
from x402.mechanisms.evm.default_assets import DEFAULT_ASSETS
from x402.mechanisms.evm.exact import register_exact_evm_client
from x402.mechanisms.evm.upto.client import UptoEvmScheme
from x402.mechanisms.evm.v1.constants import V1_NETWORK_CHAIN_IDS
from x402.schemas import PaymentRequired
from x402_seller import PAY_TO, Seller

OTHER = "0x" + "12" * 20
UPTO = {"scheme": "upto", "extra": {"facilitatorAddress": OTHER}}


class Wallet(EthAccountSigner):
    """Notes each signature, and the holds at that moment."""

    def __init__(self, gov):
        super().__init__(Account.create())
        self.gov, self.signatures = gov, []

    def sign_typed_data(self, *args, **kwargs):
        self.signatures.append(self.gov.holds().holds)
        return super().sign_typed_data(*args, **kwargs)


class Buyer:
    def __init__(self, gov, library, url):
        self.gov, self.wallet, self.guard, self.url = gov, Wallet(gov), Guard(gov), url
        self.client = x402ClientSync() if library == "requests" else x402Client()
        self.client.set_spend_controls(False)
        register_exact_evm_client(self.client, self.wallet)
        self.client.register("eip155:*", UptoEvmScheme(self.wallet))

    def buy(self, timeout=PATIENCE):
        if isinstance(self.client, x402ClientSync):
            with self.guard.session(self.client) as session:
                return session.post(self.url, data=b"order", timeout=timeout)

        async def post():
            async with httpx.AsyncClient(transport=self.guard.transport(self.client)) as http:
                return await http.post(self.url, content=b"order", timeout=timeout)

        return asyncio.run(post())

    def action(self):
        return self.gov.show(self.wallet.signatures[-1][-1].id)


@pytest.fixture
def seller():
    seller = Seller()
    with serving(seller.answer) as seller.url:
        yield seller
        seller.closing.set()


@pytest.fixture(params=["requests", "httpx"])
def buyer(request, gov, seller):
    return Buyer(gov, request.param, f"{seller.url}/quote?key=secret")


@pytest.mark.parametrize("version", [1, 2])
def test_what_is_signed_was_authorized_first(buyer, seller, version):
    seller.version = version
    assert buyer.buy().json() == "goods"
    [[hold]] = buyer.wallet.signatures
    assert (hold.claimed, hold.amount, hold.counterparty) == (True, "0.010000", PAY_TO.lower())
    assert seller.signer_of_a_transfer(seller.payments[0]) == buyer.wallet.address
    assert seller.bodies == [b"order"]
    action = buyer.action()
    assert (action.state, action.asset, action.estimated) == ("settled", "USDC", False)
    assert action.request.resource == f"{seller.url}/quote"


@pytest.mark.parametrize(
    ("change", "control", "code"),
    [
        ({"asset": OTHER}, "treasury", "asset"),
        ({"network": "eip155:8453"}, "treasury", "asset"),
        ({"amount": "9" * 30}, "arithmetic", "too-large"),
        ({"amount": "9" * 78}, "arithmetic", "too-large"),
        ({"amount": "200000000", "extra": {"decimals": 18}}, "treasury", "over-limit"),
    ],
)
def test_a_refused_offer_is_recorded_and_never_signed(buyer, seller, change, control, code):
    seller.changes = [change]
    with pytest.raises(outlay.Refused) as raised:
        buyer.buy()
    outcome = buyer.gov.show(raised.value.outcome.id)
    assert (outcome.verdict, outcome.control) == ("REJECT", control)
    assert any(code in reason.code for reason in outcome.reasons)
    assert (buyer.wallet.signatures, used(buyer.gov)) == ([], "0.000000")


def test_a_listed_token_is_chosen_over_others(buyer, seller):
    seller.changes = [{"asset": OTHER}, {"scheme": "novel"}, {"amount": "0x10"}, {}]
    buyer.buy()
    assert seller.signer_of_a_transfer(seller.payments[0]) == buyer.wallet.address


@pytest.mark.parametrize("manner", ["ask again", "hang up", "stall"])
def test_a_taken_signature_counts_until_reconciled(buyer, seller, manner):
    seller.manner = manner
    if manner == "ask again":
        assert buyer.buy().status_code == 402
    else:
        with pytest.raises((requests.RequestException, httpx.TransportError), match="stays held"):
            buyer.buy(timeout=5 if manner == "stall" else PATIENCE)
    seller.manner = "deliver"
    with pytest.raises(outlay.Error) as raised:
        buyer.buy()
    assert (raised.value.code, len(buyer.wallet.signatures)) == ("unresolved", 1)
    assert used(buyer.gov) == "0.010000"
    [payment] = buyer.guard.unresolved()
    assert payment.signed.nonce == seller.payments[0]["payload"]["authorization"]["nonce"]
    buyer.gov.void(payment.id)
    assert buyer.buy().status_code == 200
    assert (buyer.guard.unresolved(), used(buyer.gov)) == ([], "0.010000")


def test_goods_without_a_receipt_settle_as_an_estimate(buyer, seller):
    seller.manner = "no receipt"
    buyer.buy()
    assert (buyer.action().amount, buyer.action().estimated) == ("0.010000", True)


@pytest.mark.parametrize(("trusted", "amount"), [(False, "0.010000"), (True, "0.000300")])
def test_upto_counts_its_ceiling_unless_receipts_are_trusted(buyer, seller, trusted, amount):
    seller.changes, seller.receipt = [UPTO], {"amount": "300"}
    buyer.guard = Guard(buyer.gov, trust_receipts=trusted)
    buyer.buy()
    assert (buyer.action().amount, buyer.action().estimated) == (amount, not trusted)


def test_a_token_of_ones_own_rounds_up_and_no_allowance_is_signed(buyer, seller):
    seller.units, seller.extensions = "1000000000001", {"eip2612GasSponsoring": {"info": {}}}
    seller.changes = [{"asset": OTHER, "extra": {"assetTransferMethod": "permit2"}}]
    buyer.guard = Guard(buyer.gov, assets=[Asset("eip155:84532", OTHER, "USD", 18)])
    buyer.buy()
    assert used(buyer.gov) == "0.000002"
    assert "extensions" not in seller.payments[0]


@pytest.mark.parametrize("change", [{"to": OTHER}, {"value": "10001"}])
def test_another_payment_than_the_authorized_one_never_leaves(buyer, seller, change):
    buyer.client.on_after_payment_creation(
        lambda made: made.payment_payload.payload["authorization"].update(change)
    )
    with pytest.raises(outlay.Error, match="not what was authorized"):
        buyer.buy()
    assert (seller.payments, buyer.action().state) == ([], "voided")


def test_a_governed_client_signs_nothing_by_itself(gov):
    buyer = Buyer(gov, "requests", None)
    buyer.guard.session(buyer.client)
    _, headers, _ = Seller().challenge()
    accepts = [offer.requirements for offer in buyer.guard.offers(headers, b"")]
    with pytest.raises(outlay.Error, match="governed"):
        buyer.client.create_payment_payload(PaymentRequired(accepts=accepts))
    assert buyer.wallet.signatures == []


def test_a_402_that_is_not_x402s_is_passed_on(buyer):
    with serving(lambda *_: (402, {}, "top up your account")) as buyer.url:
        assert buyer.buy().json() == "top up your account"


def test_the_table_agrees_with_the_official_clients(gov):
    guard, old_names = Guard(gov), {f"eip155:{i}": n for n, i in V1_NETWORK_CHAIN_IDS.items()}
    theirs = {
        (network, token["asset"], token["symbol"], token["decimals"])
        for network, tokens in DEFAULT_ASSETS.items()
        for token in tokens
        if token["symbol"].startswith("USDC")
    }
    assert set(map(tuple, guard.assets)) == theirs
    for network, address, _, _ in guard.assets:
        offer = {"scheme": "exact", "asset": address, "payTo": PAY_TO, "maxAmountRequired": "1"}
        assert guard.offer(1, offer | {"network": old_names.get(network, network)}).amount


def test_the_examples_in_the_manual_pay(gov, seller, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"account": Account.create(), "url": f"{seller.url}/quote"}
    for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs/x402.md").read_text(), re.DOTALL):
        exec(block, names)  # noqa: S102
    assert (len(seller.payments), used(gov)) == (3, "0.030000")
    assert cli(tmp_path, "audit")["valid"]
