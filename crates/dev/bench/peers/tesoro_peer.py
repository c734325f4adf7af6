"""tesoro as a peer, speaking the lines that the Cedar peer does.

With `"durable": N` in the set-up it first records N decisions, and then times `authorize`.
Otherwise it times the pure decision on a snapshot that is already loaded.
"""

# tesoro states no types.
# mypy: disable-error-code=import-untyped

import json
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import tesoro
from tesoro.config import load_bundle
from tesoro.domain import Vendor, Verdict
from tesoro.runtime import Paths, Tesoro


def serve(folder: Path) -> None:
    setup = json.loads(input())
    pack = json.loads((Path(tesoro.__file__).parent / "policies/default.json").read_text())
    pack["rules"] = setup["rules"]
    (folder / "pack.json").write_text(json.dumps(pack))
    runtime = Tesoro(load_bundle(folder / "pack.json"), Paths.under(folder))

    def build(fields: dict[str, Any]) -> Any:
        vendor = Vendor(id=fields["counterparty"], name=fields["counterparty"])
        amount = f"{fields['amount']}e-6"
        return runtime.build_request(resource=fields["resource"], amount_usd=amount, vendor=vendor)

    requests = setup["requests"]
    loaded = [(request, runtime.snapshot_for(request)) for request in map(build, requests)]
    verdicts = [runtime.governor.decide(*pair).verdict for pair in loaded]
    for number in range(setup.get("durable", 0)):
        runtime.authorize(build(requests[number % len(requests)]))
    print(json.dumps([verdict is Verdict.APPROVE for verdict in verdicts]), flush=True)

    for passes in sys.stdin:
        start = time.perf_counter_ns()
        for _ in range(int(passes)):
            if "durable" in setup:
                for fields in requests:
                    runtime.authorize(build(fields))
            else:
                for pair in loaded:
                    runtime.governor.decide(*pair)
        print(time.perf_counter_ns() - start, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        serve(Path(scratch))
