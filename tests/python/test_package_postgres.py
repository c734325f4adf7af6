"""The wheel's PostgreSQL store, across a fork."""

import multiprocessing

import outlay
from package_support import PATIENCE, used, write_policy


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
