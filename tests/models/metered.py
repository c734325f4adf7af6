"""A stand-in for OpenAI and Anthropic that counts tokens, caches prompts, obeys caps and keeps a bill."""

import json
import threading
import time
from decimal import ROUND_UP, Decimal

from provider import event

# USD for a million tokens of a cache write, a cache read and output, from the providers' own lists.
RATES = {
    "claude-opus-5-6": (Decimal(5), Decimal("0.2"), Decimal(20)),
    "gpt-6.3-astra": (Decimal(10), Decimal("0.4"), Decimal(40)),
}
CLAUDE, CODEX = RATES


def tokens_in(body):
    prompt = [body.get(key) for key in ["system", "instructions", "tools", "messages", "input"]]
    return len(json.dumps(prompt, separators=(",", ":"))) // 4


class Metered:
    """A script for `Provider`. `next_step` gives a shell line to call, or `None` to end the turn."""

    def __init__(self, next_step=lambda: None, output=400, pause=0):
        self.next_step, self.output, self.pause = next_step, output, pause
        self.bill, self.calls, self.cached = Decimal(0), 0, {}
        self.lock = threading.Lock()

    def __call__(self, exchange):
        path, body = exchange.seen.path.split("?")[0], exchange.seen.body
        if path.endswith(("/count_tokens", "/input_tokens")):
            return exchange.answer({"input_tokens": tokens_in(body)})
        prompt = tokens_in(body)
        session = json.dumps(body.get("metadata") or body.get("prompt_cache_key"))
        output = min(self.output, body.get("max_tokens") or body.get("max_output_tokens") or self.output)
        with self.lock:
            read = min(prompt, self.cached.get(session, 0))
            self.cached[session], self.calls = prompt, self.calls + 1
            counts = prompt - read, read, output
            cost = sum(count * rate for count, rate in zip(counts, RATES[body["model"]], strict=True))
            self.bill += (cost / 10**6).quantize(Decimal("0.000001"), ROUND_UP)
            name, line = f"call{self.calls}", self.next_step()
        time.sleep(self.pause)
        events = as_message if path.endswith("/messages") else as_response
        return exchange.stream(events(name, body["model"], line, *counts))


def as_message(name, model, line, written, read, output):
    usage = {"input_tokens": 0, "cache_creation_input_tokens": written, "cache_read_input_tokens": read}
    message = {"id": name, "type": "message", "role": "assistant", "model": model, "content": []}
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "All done."}
    if line:
        block = {"type": "tool_use", "id": name, "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": line})}
    stop = {"stop_reason": "tool_use" if line else "end_turn"}
    return [
        event("message_start", message=message | {"usage": usage | {"output_tokens": 1}}),
        event("content_block_start", index=0, content_block=block),
        event("content_block_delta", index=0, delta=delta),
        event("content_block_stop", index=0),
        event("message_delta", delta=stop, usage={"output_tokens": output}),
        event("message_stop"),
    ]


def as_response(name, model, line, written, read, output):
    content = [{"type": "output_text", "text": "All done."}]
    item = {"type": "message", "role": "assistant", "id": name, "content": content}
    if line:
        script = f"text(await tools.exec_command({json.dumps({'cmd': line})}))"
        item = {"type": "custom_tool_call", "call_id": name, "name": "exec", "input": script}
    usage = {
        "input_tokens": written + read,
        "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
        "output_tokens": output,
        "total_tokens": written + read + output,
    }
    return [
        event("response.created", response={"id": name}),
        event("response.output_item.done", item=item),
        event("response.completed", response={"id": name, "model": model, "usage": usage}),
    ]
