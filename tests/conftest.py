"""For any test that asks: a real PostgreSQL server, Node programs, and a network of its own."""

import ctypes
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


@pytest.fixture
def isolated() -> Iterator[None]:
    """Moves the test, and all that it starts, into a network namespace that has only loopback."""
    libc, new_network = ctypes.CDLL(None), 0x40000000
    with open("/proc/thread-self/ns/net") as usual:
        if shutil.which("ip") is None or libc.unshare(new_network) != 0:
            assert "OUTLAY_TEST_ALL" not in os.environ, "a network namespace is needed"
            pytest.skip("a network namespace needs root, and iproute2")
        try:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(usual.fileno(), new_network) == 0


@pytest.fixture(scope="session")
def node_modules() -> Path:
    """The Node programs that tests run, at the versions in tests/node/package-lock.json."""
    if shutil.which("npm") is None:
        assert "OUTLAY_TEST_ALL" not in os.environ, "Node is needed"
        pytest.skip("no npm on PATH")
    pinned = Path(__file__).with_name("node")
    folder = Path(os.environ["OUTLAY_BIN"]).resolve().parents[1] / "node"
    lock = folder / "package-lock.json"
    if not lock.exists() or lock.read_bytes() != (pinned / lock.name).read_bytes():
        shutil.rmtree(folder, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            staged = shutil.copytree(pinned, Path(scratch) / "node")
            subprocess.run(["npm", "ci", "--ignore-scripts", "--silent"], cwd=staged, check=True)
            Path(staged).rename(folder)
    return folder / "node_modules"
