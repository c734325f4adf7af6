"""Forks, other processes, the GIL, a server and the advisor."""

import json
import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import outlay
import pytest
from package_support import (
    PATIENCE,
    cli,
    command,
    completion,
    running,
    serving,
    used,
    write_policy,
)

AMID_THREADS = """
import os, threading, outlay
gov, other = outlay.Governor(), outlay.Governor()
stop = threading.Event()

def spend(governor):
    if governor.authorize(amount="0.01"):
        os.write(1, b".")

def commit(governor):
    while not stop.is_set():
        spend(governor)

def fork():
    for _ in range(3):
        if (child := os.fork()) == 0:
            files = [os.path.realpath(f"/dev/fd/{fd}") for fd in range(256)]
            if any("ledger.db" in file for file in files):
                os._exit(1)
            for governor in [gov, other, outlay.Governor()]:
                spend(governor)
                governor.close()
            os._exit(0)
        statuses.append(os.waitpid(child, 0)[1])

statuses = []
writers = [threading.Thread(target=commit, args=[each]) for each in [gov, gov, other]]
forkers = [threading.Thread(target=fork) for _ in range(2)]
for thread in writers + forkers:
    thread.start()
for thread in forkers:
    thread.join()
stop.set()
assert statuses == [0] * 6, statuses
"""

ORPHAN = """
import os, sys, outlay
gov = outlay.Governor()
gov.authorize(amount="1")
ready, tell = os.pipe()
if os.fork():
    os.read(ready, 1)
    sys.exit()
gov.authorize(amount="1")
os.write(tell, b".")
for line in sys.stdin:
    print(gov.authorize(amount="1").envelopes["all"].used, flush=True)
"""

WITHOUT_HOOKS = """
import ctypes, os, outlay
gov = outlay.Governor()
gov.authorize(amount="1")
if ctypes.PyDLL(None).fork() == 0:
    try:
        gov.authorize(amount="1")
    except outlay.Error as error:
        print(error.code, flush=True)
    del gov
    os._exit(0)
os.wait()
gov.authorize(amount="1")
"""


def script(text, folder):
    args = [sys.executable, "-c", text]
    return subprocess.check_output(args, cwd=folder, timeout=PATIENCE, text=True)


def test_forks_while_other_threads_commit(gov, tmp_path):
    write_policy(tmp_path, limit="100000")
    allowed = len(script(AMID_THREADS, tmp_path))
    assert allowed >= 18
    assert gov.overview().held["count"] == allowed
    assert cli(tmp_path, "audit")["valid"]


def test_a_child_that_outlives_its_parent_has_locks_of_its_own(gov, tmp_path):
    gov.close()
    with running([sys.executable, "-c", ORPHAN], cwd=tmp_path, stdin=subprocess.PIPE) as process:
        assert process.wait(PATIENCE) == 0
        for before in [3, 5, 7]:
            # Without the child's locks, this would think itself the last user and delete the log.
            cli(tmp_path, "authorize", "--amount", "1")
            print(file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{before}.000000\n"
    assert used(gov) == "8.000000"
    assert cli(tmp_path, "audit")["valid"]


def test_a_fork_behind_pythons_back_is_refused(gov, tmp_path):
    assert script(WITHOUT_HOOKS, tmp_path) == "unavailable\n"
    assert used(gov) == "2.000000"


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_cannot_pass_a_limit(gov, tmp_path, method):
    write_policy(tmp_path, limit="1")
    with multiprocessing.get_context(method).Pool(3) as pool:
        calls = [pool.apply_async(gov.authorize, kwds={"amount": "0.30"}) for _ in range(20)]
        assert sum(bool(call.get(PATIENCE)) for call in calls) == 3


def test_other_threads_run_while_a_call_waits_for_the_ledger(gov, tmp_path):
    holder = """
import sqlite3
ledger = sqlite3.connect(".outlay/ledger.db")
ledger.execute("BEGIN IMMEDIATE")
print("locked", flush=True)
input()
"""
    with running([sys.executable, "-c", holder], cwd=tmp_path, stdin=subprocess.PIPE) as process:
        assert process.stdout.readline() == "locked\n"
        with ThreadPoolExecutor() as pool:
            call = pool.submit(gov.authorize, amount="1")
            with pytest.raises(TimeoutError):
                call.result(0.3)
            print(file=process.stdin, flush=True)
            assert call.result(PATIENCE)


def test_a_server_takes_the_same_commands(gov, tmp_path, monkeypatch):
    def token(role, name):
        return cli(tmp_path, "token", "create", "--role", role, "--name", name)["token"]

    ada, olga = token("agent", "ada"), token("reviewer", "olga")
    with running(command(tmp_path, "serve", "--listen", "127.0.0.1:0")) as server:
        url = json.loads(server.stdout.readline())["url"]
        monkeypatch.setenv("OUTLAY_SERVER", url)
        agent, reviewer = outlay.Governor(token=ada), outlay.Governor(url, token=olga)
        assert ada not in repr(agent)
        with pytest.raises(outlay.Refused), agent.spend("a", amount="6"):
            pytest.fail("it ran")
        assert reviewer.approve("a").approvals == ["olga"]
        with agent.spend("a", amount="6"):
            assert gov.show("a").claimed
        assert (gov.show("a").agent, used(agent)) == ("ada", "6.000000")
        for code, call in [
            ("forbidden", agent.freeze),
            ("unauthenticated", outlay.Governor(url, token="wrong").overview),
            ("invalid", lambda: outlay.Governor(url, init=True)),
        ]:
            with pytest.raises(outlay.Error) as raised:
                call()
            assert raised.value.code == code


def test_the_advisor_that_the_settings_name_is_asked(gov, tmp_path, monkeypatch):
    monkeypatch.setenv("ADVISOR_KEY", "made-up-for-this-test")
    advice = completion({"content": json.dumps({"verdict": "REJECT", "reason": "odd"})})
    with serving(lambda *_: advice) as url:
        advisor = {"upstream": f"{url}/v1", "key_env": "ADVISOR_KEY", "model": "m"}
        advisor |= {"prices": {"m": {"input": 1, "output": 2}}, "timeout": "120s"}
        (tmp_path / "outlay.yaml").write_text(json.dumps({"advisor": advisor}))
        outcome = gov.authorize(amount="4", counterparty="acme")
    assert (outcome.verdict, outcome.control) == ("REJECT", "eiap")


def test_a_bad_advisor_stops_only_new_decisions(gov, tmp_path):
    gov.authorize("a", amount="1")
    (tmp_path / "outlay.yaml").write_text("advisor: {modle: m}")
    gov.close()
    with pytest.raises(outlay.Error, match="outlay.yaml"):
        gov.authorize(amount="1")
    assert gov.settle("a").state == "settled"
