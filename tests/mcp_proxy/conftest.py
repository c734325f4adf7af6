"""Each test has a ledger of its own, which must pass an audit afterwards."""

import pytest
from proxy_support import State


@pytest.fixture
def state(tmp_path):
    state = State(tmp_path)
    yield state
    state.stop()
    assert state.run("audit")["valid"]


@pytest.fixture
def anyio_backend():
    return "asyncio"
