"""A fresh ledger for each test of the Python package."""

import outlay
import pytest
from package_support import write_policy


@pytest.fixture(autouse=True)
def no_outside_settings(monkeypatch):
    for name in ["OUTLAY_DIR", "OUTLAY_SERVER", "OUTLAY_TOKEN"]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def gov(tmp_path):
    write_policy(tmp_path)
    with outlay.Governor(tmp_path, init=True) as governor:
        yield governor
