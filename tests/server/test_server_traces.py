"""Traces, as a real OTLP receiver understands them: MLflow's server."""

import base64
import http.server
import json
import os
import signal
import socket
import subprocess
import threading

import httpx
import pytest
from server_support import PATIENCE, Home, eventually, free_port

PRIVATE = "nobody-may-see-this"
CALLER_SPAN = "b7ad6b7169203331"
# No batch is due while a test runs, so what arrives was sent by a reload or the stop.
ENV = {
    "OTEL_EXPORTER_OTLP_HEADERS": "x-mlflow-experiment-id=0",
    "OTEL_BSP_SCHEDULE_DELAY": "3600000",
    "PROVIDER_KEY": "made-up",
}


class Model(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        answer = {
            "id": "chatcmpl-1",
            "model": "small-2026",
            "choices": [{"message": {"content": PRIVATE}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 12, "completion_tokens": 7, "total_tokens": 19},
        }
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())


@pytest.fixture
def home(isolated, tmp_path):
    with Home(tmp_path / "home") as home:
        yield home


@pytest.fixture
def receiver(isolated, tmp_path):
    mlflow = os.environ.get("OUTLAY_TEST_MLFLOW")
    if mlflow is None:
        assert "OUTLAY_TEST_ALL" not in os.environ, "MLflow is needed"
        pytest.skip("OUTLAY_TEST_MLFLOW does not name the mlflow program")
    port = free_port()
    command = [mlflow, "server", "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    env = {
        "HOME": str(tmp_path),
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    with (
        subprocess.Popen(command, cwd=tmp_path, env=env, start_new_session=True) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=PATIENCE, trust_env=False) as it,
    ):

        def is_up():
            assert process.poll() is None
            try:
                return it.get("/health").is_success
            except httpx.TransportError:
                return False

        try:
            eventually(is_up, patience=3 * PATIENCE)
            yield it
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def under(trace, flags="01"):
    return {"traceparent": f"00-{trace:032x}-{CALLER_SPAN}-{flags}"}


def look_up(receiver, trace):
    asked = {"trace_id": f"tr-{trace:032x}", "allow_partial": "true"}
    return receiver.get("/api/3.0/mlflow/traces/get", params=asked).json().get("trace")


def span_of(receiver, trace):
    """The one span of a trace, with its attributes as a mapping."""
    found = eventually(lambda: (it := look_up(receiver, trace)) and it.get("spans") and it)
    assert PRIVATE not in json.dumps(found)
    [span] = found["spans"]
    assert base64.b64decode(span["parent_span_id"]).hex() == CALLER_SPAN
    return span | {it["key"]: next(iter(it["value"].values())) for it in span["attributes"]}


def test_decisions_and_model_calls_continue_their_callers_traces(home, receiver):
    model = home.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Model))
    threading.Thread(target=model.serve_forever, daemon=True).start()
    home.callback(model.shutdown)
    home.configure(
        server={"traces": {"url": str(receiver.base_url)}},
        gateway={
            "openai": {
                "upstream": f"http://127.0.0.1:{model.server_port}/v1",
                "key_env": "PROVIDER_KEY",
            },
            "prices": {"small": {"input": 1, "output": 2, "max_output_tokens": 100}},
        },
    )
    agent, admin = home.token("agent", "ann"), home.token("admin", "root")
    server = home.serve(**ENV)
    private = {"args": {"to": PRIVATE}, "counterparty": PRIVATE, "purpose": PRIVATE}
    server.post("/v1/authorize", agent, under(1), id="a", amount="20", tool="pay", **private)
    server.process.send_signal(signal.SIGHUP)
    asked = span_of(receiver, 1)
    eventually(lambda: "reloaded" in server.log.read_text())

    server.post("/v1/approve", admin, under(2), id="a", note=PRIVATE)
    server.post("/v1/authorize", agent, under(3), id="a", amount="1")
    server.post("/v1/authorize", agent, under(4, flags="00"), amount="1")
    assert server.post("/v1/authorize", agent, {"traceparent": "junk"}, amount="1").is_success
    chat, messages = "/openai/v1/chat/completions", [{"role": "user", "content": PRIVATE}]
    called = server.post(chat, agent, under(5), model="small", messages=messages)
    assert called.is_success, called.text
    unpriced = server.post(chat, agent, under(6), model="unpriced", messages=messages)
    assert server.stop() == 0

    assert (
        asked.items()
        >= {
            "name": "outlay.authorize",
            "gen_ai.agent.name": "ann",
            "gen_ai.tool.name": "pay",
            "outlay.verdict": "REVIEW",
            "outlay.rule": "large",
            "outlay.proceed": False,
        }.items()
    )
    approved = span_of(receiver, 2)
    assert (approved["name"], approved["outlay.state"]) == ("outlay.approve", "held")
    assert span_of(receiver, 3)["error.type"] == "id-conflict"
    call = span_of(receiver, 5)
    assert (
        call.items()
        >= {
            "name": "chat small",
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": "openai",
            "gen_ai.request.model": "small",
            "gen_ai.response.model": "small-2026",
            "gen_ai.response.id": "chatcmpl-1",
            "outlay.action.id": called.headers["x-outlay-id"],
        }.items()
    )
    # The receiver works this out itself, from the attributes that the conventions name.
    usage = look_up(receiver, 5)["trace_info"]["trace_metadata"]["mlflow.trace.tokenUsage"]
    assert json.loads(usage) == {"input_tokens": 12, "output_tokens": 7, "total_tokens": 19}
    refused = span_of(receiver, 6)
    assert refused["error.type"] == unpriced.json()["error"]["code"]
    assert refused["status"]["code"] == "STATUS_CODE_ERROR"
    assert look_up(receiver, 4) is None


def test_a_collector_that_never_answers_holds_up_no_decision_and_no_stop(home):
    silent = home.enter_context(socket.create_server(("127.0.0.1", 0)))
    silent.settimeout(PATIENCE)
    home.configure(server={"traces": {"url": f"http://127.0.0.1:{silent.getsockname()[1]}"}})
    agent = home.token("agent", "ann")
    server = home.serve(OTEL_BSP_MAX_QUEUE_SIZE="4", OTEL_BSP_MAX_EXPORT_BATCH_SIZE="1")
    server.post("/v1/authorize", agent, amount="1")
    home.enter_context(silent.accept()[0])
    for _ in range(20):
        assert server.post("/v1/authorize", agent, amount="0.1").json()["proceed"]
    assert server.stop() == 0
    assert "traces-failing" in server.log.read_text()
