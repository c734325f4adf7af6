"""PostgreSQL as it is really deployed."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from operations_support import eventually

ONE = {"external": [{"name": "total", "limit": 1, "window": "lifetime", "hard": True}]}


def sql(postgres, url, statement):
    command = [postgres / "psql", "-XAtq", "-c", statement, url]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


@pytest.fixture
def pooled(database):
    """The URL of a PgBouncer in transaction mode, with one connection to the database."""
    program = shutil.which("pgbouncer")
    if program is None:
        assert "OUTLAY_TEST_ALL" not in os.environ, "PgBouncer is needed"
        pytest.skip("no pgbouncer on PATH")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        (Path(folder) / "pool.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={urlsplit(database).port} user=outlay\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 1\n"
        )
        user = "nobody" if os.geteuid() == 0 else None
        with subprocess.Popen([program, "pool.ini"], cwd=folder, user=user, env={}) as pooler:

            def is_listening():
                with socket.socket() as probe:
                    return probe.connect_ex(("127.0.0.1", port)) == 0

            try:
                eventually(is_listening)
                yield f"postgres://outlay@127.0.0.1:{port}/postgres"
            finally:
                pooler.kill()


def test_a_pooler_in_transaction_mode_works_and_keeps_none_of_our_settings(site, pooled, postgres):
    settings = "SELECT name, setting FROM pg_settings WHERE name LIKE '%timeout' ORDER BY name"
    before = sql(postgres, pooled, settings)
    site.environment["OUTLAY_STORE"] = pooled
    site.init(envelopes=ONE)
    assert [site.json("authorize --amount 0.5")["proceed"] for _ in range(3)] == [True, True, False]
    site.audit()
    assert sql(postgres, pooled, settings) == before


def test_a_tenant_has_the_ledger_of_its_first_schema_alone(site, database, postgres):
    parameters = "keepalives_count=3&target_session_attrs=primary&connect_timeout=60"
    site.environment["OUTLAY_STORE"] = f"{database}?{parameters}"
    assert site.init(envelopes=ONE).json("authorize --amount 1")["proceed"]
    sql(postgres, database, "CREATE SCHEMA tenant")
    site.environment["OUTLAY_STORE"] = f"{database}?options=-csearch_path%3Dtenant,public"
    assert site.run("authorize --amount 1").returncode == 1
    assert site.init(envelopes=ONE).json("authorize --amount 1")["proceed"]
