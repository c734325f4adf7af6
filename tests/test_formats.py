"""A second verifier, written from docs/formats.md, against the binary's own output."""

import json
import os
import subprocess
from base64 import b64decode, b64encode
from hashlib import sha256

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import (
    Ed25519PrivateKey,
    Ed25519PublicKey,
)


def canonical(value):
    """Exact for the values here, whose numbers are integers."""
    return json.dumps(
        value, sort_keys=True, separators=(",", ":"), ensure_ascii=False
    ).encode()


def digest(tag, value, without=()):
    kept = {key: member for key, member in value.items() if key not in without}
    return sha256(f"outlay/{tag}/v1\0".encode() + canonical(kept)).hexdigest()


def bundle_message(bundle):
    return f"outlay/bundle/v1\n{digest('bundle', bundle, ['signature', 'attached'])}\n".encode()


def leaf(entry):
    assert entry["hash"] == digest("entry", entry, ["hash", "open"])
    for name, opening in entry["open"].items():
        assert entry["sealed"][name] == digest("sealed", opening)
    return sha256(b"\0" + bytes.fromhex(entry["hash"])).digest()


def node(left, right):
    return sha256(b"\1" + left + right).digest()


def split(size):
    return 1 << ((size - 1).bit_length() - 1)


def root(leaves):
    if len(leaves) == 1:
        return leaves[0]
    half = split(len(leaves))
    return node(root(leaves[:half]), root(leaves[half:]))


def climb(start, index, size, proof):
    if size == 1:
        assert not proof
        return start
    half, sibling = split(size), bytes.fromhex(proof[-1])
    if index < half:
        return node(climb(start, index, half, proof[:-1]), sibling)
    return node(sibling, climb(start, index - half, size - half, proof[:-1]))


def key_id(name, typed_key):
    return sha256(name.encode() + b"\n" + typed_key).digest()[:4]


def signed_head(bundle):
    name, stated_id, encoded = bundle["signer"].split("+", 2)
    key = Ed25519PublicKey.from_public_bytes(b64decode(encoded)[1:])
    key.verify(b64decode(bundle["signature"]), bundle_message(bundle))
    text, line = bundle["checkpoint"].split("\n\n")
    signature = b64decode(line.split()[2])
    assert signature[:4] == key_id(name, b64decode(encoded)) == bytes.fromhex(stated_id)
    key.verify(signature[4:], f"{text}\n".encode())
    origin, size, encoded_root = text.split("\n")
    assert origin == name
    return int(size), b64decode(encoded_root)


def sign_afresh(bundle):
    """For a bundle of one policy entry and one action entry, which are the whole journal."""
    policy, action = bundle["policies"][0], bundle["entries"][0]
    action["entry"]["hash"] = digest("entry", action["entry"], ["hash", "open"])
    leaves = [leaf(policy["entry"]), leaf(action["entry"])]
    policy["proof"], action["proof"] = [leaves[1].hex()], [leaves[0].hex()]
    key = Ed25519PrivateKey.generate()
    typed = b"\1" + key.public_key().public_bytes_raw()
    text = f"forger\n2\n{b64encode(root(leaves)).decode()}\n"
    signature = b64encode(key_id("forger", typed) + key.sign(text.encode())).decode()
    bundle["checkpoint"] = f"{text}\n\u2014 forger {signature}\n"
    bundle["signer"] = (
        f"forger+{key_id('forger', typed).hex()}+{b64encode(typed).decode()}"
    )
    bundle["signature"] = b64encode(key.sign(bundle_message(bundle))).decode()
    return json.dumps(bundle)


@pytest.fixture
def outlay(tmp_path):
    def run(*words, stdin=None):
        command = [os.environ["OUTLAY_BIN"], "--init", "--dir", str(tmp_path), *words]
        return subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            check=False,
        )

    return run


def test_a_journal_and_a_bundle_are_as_documented(outlay):
    args = {
        "text": 'é "\\ \n \x01 \x7f \U0001f600',
        "\uffff": 1,
        "\U00010000": [True, None],
    }
    commands = [
        *({"authorize": {"id": f"q{n}", "amount": "0.01"}} for n in range(7)),
        {"authorize": {"id": "pay", "amount": "20", "args": args, "upstream": ["q3"]}},
        {"approve": {"id": "pay", "by": "ana", "note": "fine"}},
        {"settle": {"id": "pay"}},
    ]
    assert outlay("batch", stdin="\n".join(map(json.dumps, commands))).returncode == 0
    journal = [json.loads(line) for line in outlay("export").stdout.splitlines()]
    assert [entry["prev"] for entry in journal] == [None] + [
        e["hash"] for e in journal[:-1]
    ]

    top = json.loads(outlay("bundle", "pay").stdout)
    upstream = top["attached"][top["upstream"]["q3"]]
    assert digest("bundle", upstream, ["signature"]) == top["upstream"]["q3"]
    for bundle in [top, upstream]:
        size, signed_root = signed_head(bundle)
        assert (size, signed_root) == (11, root([leaf(entry) for entry in journal]))
        for proven in bundle["entries"] + bundle["policies"]:
            entry = proven["entry"]
            assert (
                climb(leaf(entry), entry["seq"], size, proven["proof"]) == signed_root
            )
        (policy,) = top["policies"] + upstream["policies"]
        document = policy["entry"]["body"]["document"]
        ruling = bundle["entries"][0]["entry"]["body"]["ruling"]
        assert ruling["policy"] == digest("policy", document)


def test_a_changed_verdict_that_is_signed_afresh_exits_2(outlay, tmp_path):
    assert outlay("authorize", "--id", "a", "--amount", "20").returncode == 2
    bundle, file = json.loads(outlay("bundle", "a").stdout), tmp_path / "a.json"
    file.write_text(sign_afresh(bundle))
    assert outlay("verify", str(file)).returncode == 0

    decision = bundle["entries"][0]["entry"]["body"]["ruling"]["decision"]
    for holder in [decision, *decision["findings"]]:
        holder["verdict"] = "APPROVE"
    file.write_text(sign_afresh(bundle))
    assert outlay("verify", str(file)).returncode == 2
