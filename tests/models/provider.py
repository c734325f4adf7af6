"""A stand-in for a model provider, on loopback, that answers as it is scripted to."""

import json
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-provider-secret-0123456789"
PATIENCE = 120


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


@dataclass
class Seen:
    path: str
    headers: dict
    raw: bytes
    port: int

    @property
    def body(self):
        return json.loads(self.raw)


class Exchange(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.seen = Seen(self.path, headers, raw, self.client_address[1])
        self.server.seen.append(self.seen)
        try:
            self.server.script(self)
        except OSError:
            self.hang_up()

    do_GET = do_POST

    def answer(self, body, status=200, headers=None):
        raw = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.start(
            status,
            {"content-type": "application/json", "content-length": len(raw)} | (headers or {}),
        )
        self.wfile.write(raw)

    def stream(self, events: Iterable[str | Callable], end=True):
        """Sends each event at once. A callable among them is called in its turn."""
        self.start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in events:
            if callable(event):
                event()
            else:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(event.encode()), event.encode()))
        if end:
            self.wfile.write(b"0\r\n\r\n")
        else:
            self.hang_up()

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def hang_up(self):
        self.close_connection = True

    def log_message(self, *_):
        pass


class Provider(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Exchange)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.seen: list[Seen] = []
        self.script = behave
        self.gate = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def wait(self):
        """For scripts: stops until the test opens the gate."""
        self.gate.wait(PATIENCE)

    def stop(self):
        self.gate.set()
        self.shutdown()
        self.server_close()


def behave(exchange, text="Hello", output=10):
    """Answers any route well, with 100 fresh and 50 cached tokens of input."""
    path = exchange.seen.path.split("?")[0]
    if "/models" in path:
        return exchange.answer({"object": "list", "data": [{"id": "m"}], "has_more": False})
    if path.endswith("count_tokens"):
        return exchange.answer({"input_tokens": 7})
    whole, events = ANSWERS[path](exchange.seen.body, text, output)
    return exchange.stream(events) if exchange.seen.body.get("stream") else exchange.answer(whole)


def chat(request, text, output):
    usage = {
        "prompt_tokens": 150,
        "completion_tokens": output,
        "prompt_tokens_details": {"cached_tokens": 50},
    }
    message = {"role": "assistant", "content": text}
    whole = {
        "id": "c",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop"}],
        "usage": usage,
    }
    chunks = [
        {"id": "c", "choices": [{"index": 0, "delta": {"content": letter}}]} for letter in text
    ]
    if request.get("stream_options", {}).get("include_usage"):
        chunks = [chunk | {"usage": None} for chunk in chunks] + [
            {"id": "c", "choices": [], "usage": usage}
        ]
    return whole, [f"data: {json.dumps(chunk)}\n\n" for chunk in chunks] + ["data: [DONE]\n\n"]


def responses(_, text, output):
    usage = {
        "input_tokens": 150,
        "output_tokens": output,
        "input_tokens_details": {"cached_tokens": 50},
    }
    message = {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    }
    whole = {"id": "r", "output": [message], "usage": usage}
    return whole, [
        event("response.created", response={"id": "r", "output": [], "usage": None}),
        *(event("response.output_text.delta", delta=letter) for letter in text),
        event("response.completed", response=whole),
    ]


def messages(_, text, output):
    usage = {"input_tokens": 100, "cache_read_input_tokens": 50, "output_tokens": output}
    start = {
        "id": "m",
        "type": "message",
        "role": "assistant",
        "content": [],
        "usage": usage | {"output_tokens": 1},
    }
    return start | {"content": [{"type": "text", "text": text}], "usage": usage}, [
        event("message_start", message=start),
        event("content_block_start", index=0, content_block={"type": "text", "text": ""}),
        *(
            event("content_block_delta", index=0, delta={"type": "text_delta", "text": letter})
            for letter in text
        ),
        event("content_block_stop", index=0),
        event("message_delta", delta={"stop_reason": "end_turn"}, usage={"output_tokens": output}),
        event("message_stop"),
    ]


def embeddings(*_):
    return {
        "data": [{"index": 0, "embedding": [0.5, 0.25]}],
        "usage": {"prompt_tokens": 1, "total_tokens": 1},
    }, []


def event(kind, **members):
    return f"event: {kind}\ndata: {json.dumps({'type': kind} | members)}\n\n"


ANSWERS = {
    "/v1/chat/completions": chat,
    "/v1/responses": responses,
    "/v1/messages": messages,
    "/v1/embeddings": embeddings,
}
