"""A real PostgreSQL server, for any test that asks for one."""

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest


@pytest.fixture
def postgres() -> Path:
    """The folder of PostgreSQL's programs. The `initdb` on PATH may be only a link into it."""
    initdb = shutil.which("initdb", path=os.environ.get("OUTLAY_TEST_POSTGRES_BIN"))
    if initdb is None:
        assert "OUTLAY_TEST_ALL" not in os.environ, "PostgreSQL is needed"
        pytest.skip("no initdb on PATH or in OUTLAY_TEST_POSTGRES_BIN")
    return Path(initdb).resolve().parent


@pytest.fixture
def database(postgres: Path) -> Iterator[str]:
    """The URL of an empty database, on a server that lasts as long as the test."""
    user = "nobody" if os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def run(program: str, *args: str) -> None:
            command = [str(postgres / program), "-D", "data", *args]
            subprocess.run(command, cwd=folder, user=user, timeout=180, check=True)

        if user:
            shutil.chown(folder, user)
        run("initdb", "-U", "outlay", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-p {port} -h 127.0.0.1 -k ''", "-t", "120", "start")
        try:
            yield f"postgres://outlay@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "-m", "immediate", "stop")
