"""One table for every way in, on a ledger of its own and through a server."""

import pytest
from contract_ways import WAYS
from contract_world import World, eventually

APPROVE = {"then": "APPROVE"}

# The rule, what the destination does, how often it is reached, and the states that may be left.
TABLE = {
    "refused": ({"then": "REJECT"}, "answers", 0, {"refused"}),
    "pending": ({"then": "REVIEW"}, "answers", 0, {"pending", "voided"}),
    "unenforceable": (APPROVE | {"constraints": {"max_rows": 1}}, "answers", 0, {"voided"}),
    "no rate": (APPROVE | {"constraints": {"rate_limit": 0}}, "answers", 0, {"voided"}),
    "never sent": (APPROVE, "is untrusted", 0, {"voided"}),
    "applied": (APPROVE, "answers", 1, {"settled"}),
    "unknown": (APPROVE, "hangs up", 1, {"held"}),
}

PLACES = [
    pytest.param((way, is_remote), id=f"{way.name}-{'server' if is_remote else 'local'}")
    for way in WAYS
    for is_remote in ([False, True] if way.can_be_remote else [False])
]
# A hook's host runs the tool, so the hook itself sends nothing.
SENDING = [place for place in PLACES if place.values[0][0].name != "hook"]
REMOTE = [place for place in PLACES if place.values[0][1]]


@pytest.fixture
def world(tmp_path):
    world = World(tmp_path)
    yield world
    world.stop()


@pytest.mark.parametrize(
    ("place", "row"),
    [
        pytest.param(*place.values, row, id=f"{place.id}-{row}")
        for row, (_, behaviour, _, _) in TABLE.items()
        for place in (PLACES if behaviour == "answers" else SENDING)
    ],
)
def test_the_table(world, place, row):
    way, is_remote = place
    rule, world.destination.behaviour, reached, states = TABLE[row]
    world.open(way, rule, is_remote)
    way.act(world)
    action = world.only_action()
    assert world.destination.reached == reached
    if row == "unknown" and way.estimates:
        assert (action["state"], action["estimated"]) == ("settled", True)
    else:
        assert action["state"] in states
    assert world.unresolved() == ([action["id"]] if action["state"] == "held" else [])
    assert world.run("audit", "--require-rederived")["valid"]


@pytest.mark.parametrize("place", PLACES)
def test_the_rate_limit_counts(world, place):
    way, is_remote = place
    world.open(way, APPROVE | {"constraints": {"rate_limit": 1}}, is_remote)
    way.act(world)
    way.act(world)
    assert world.destination.reached == 1
    assert [action["state"] for action in world.actions()] == ["settled", "voided"]


@pytest.mark.parametrize("place", REMOTE)
@pytest.mark.parametrize(("step", "holds"), [("authorize", 0), ("attempt", 1)])
def test_a_crash_before_the_claim_runs_nothing(world, place, step, holds):
    way, is_remote = place
    world.open(way, APPROVE, is_remote)
    world.line.crash_at = f"POST /v1/{step}".encode()
    way.act(world)
    assert (world.destination.reached, world.unresolved()) == (0, [])
    assert [hold.get("claimed", False) for hold in world.run("holds")["holds"]] == [False] * holds


@pytest.mark.parametrize("place", SENDING)
def test_a_crash_while_it_runs_leaves_it_to_reconcile(world, place):
    way, is_remote = place
    world.open(way, APPROVE, is_remote)
    world.destination.on_request = world.crash
    way.act(world)
    world.expect_to_reconcile()


@pytest.mark.parametrize("place", SENDING)
@pytest.mark.parametrize("crashes", [False, True], ids=["returns", "crash"])
def test_a_close_outlasts_a_store_that_is_away(world, place, crashes, request):
    way, is_remote = place
    database = None if is_remote else request.getfixturevalue("database")
    world.open(way, APPROVE, is_remote, database)
    world.destination.on_request = world.line.cut
    world.line.on_third_knock = world.crash if crashes else world.line.mend
    way.act(world)
    eventually(lambda: world.line.knocks >= 3)
    if crashes:
        world.expect_to_reconcile()
    else:
        eventually(lambda: world.only_action()["state"] == "settled")
        assert (world.destination.reached, world.unresolved()) == (1, [])
