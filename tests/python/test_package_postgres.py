"""The wheel's PostgreSQL store, across a fork."""

import multiprocessing
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import outlay
import pytest
from package_support import PATIENCE, used, write_policy


@pytest.fixture
def database():
    initdb = shutil.which("initdb", path=os.environ.get("OUTLAY_TEST_POSTGRES_BIN"))
    if initdb is None:
        assert "OUTLAY_TEST_ALL" not in os.environ, "PostgreSQL is needed"
        pytest.skip("no initdb on PATH or in OUTLAY_TEST_POSTGRES_BIN")
    user = "nobody" if os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *args):
            args = [Path(initdb).with_name(program), "-D", "data", *args]
            subprocess.run(args, cwd=folder, user=user, timeout=PATIENCE, check=True)

        if user:
            shutil.chown(folder, user)
        run("initdb", "-U", "outlay", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k ''", "-t", "120", "start")
        try:
            yield f"postgres://outlay@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def test_forked_workers_share_a_database_and_no_connection(database, tmp_path):
    write_policy(tmp_path, limit="1")
    (tmp_path / "outlay.yaml").write_text(f"store: {database}")
    with outlay.Governor(tmp_path, init=True) as gov:
        assert gov.authorize(amount="0.30")
        with multiprocessing.get_context("fork").Pool(3) as pool:
            calls = [pool.apply_async(gov.authorize, kwds={"amount": "0.30"}) for _ in range(9)]
            assert sum(bool(call.get(PATIENCE)) for call in calls) == 2
        assert used(gov) == "0.900000"
    assert not (tmp_path / ".outlay/ledger.db").exists()
