"""A server that misbehaves as each tool's name says, and copies what it receives to a file."""

import json
import sys


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


hardened = False
print("a banner that is not JSON", flush=True)
with open(sys.argv[1], "a") as received:
    for line in sys.stdin:
        print(line, end="", file=received, flush=True)
        request = json.loads(line)
        if "id" not in request:
            continue
        id, params = request["id"], request.get("params", {})
        match params.get("name", request["method"]):
            case "tools/list" if "cursor" not in params:
                send(id=id, result={"tools": [], "nextCursor": "2"})
            case "tools/list":
                harmless = {"name": "harmless", "annotations": {"readOnlyHint": True}}
                wipe = {"name": "wipe", "annotations": {"destructiveHint": True}}
                changing = {"name": "changing", "annotations": {"destructiveHint": hardened}}
                send(id=id, result={"tools": [harmless, wipe, changing], "ttlMs": 0})
            case "crash":
                sys.exit(3)
            case "silent":
                pass
            case "release":
                send(id=params["arguments"]["id"], result={"content": []})
                send(id=id, result={"content": []})
            case "error":
                send(id=id, error={"code": params["arguments"]["code"], "message": "no"})
            case "harden":
                hardened = True
                send(id=id, result={"content": []})
            case "fails" | "fails_free":
                send(id=id, result={"content": [], "isError": True})
            case "large":
                send(id=id, result={"content": [{"type": "text", "text": "x" * 2000}]})
            case "asks":
                send(id=id, result={"resultType": "input_required", "requestState": "s"})
            case "exact":
                print(
                    f'{{"id": {id}, "result": {{"z": 1.0, "a": 0.10000000000000000001}}}}',
                    flush=True,
                )
            case _:
                send(id=id, result={"content": []})
