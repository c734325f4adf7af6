"""The way to a ledger, which both kinds of governor and every wrapper share."""

import atexit
import logging
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any

from . import _json, _native
from ._errors import Error, native
from ._outcomes import Answer, Outcome

_POLL_SECONDS = 0.1

log = logging.getLogger("outlay")

# The links whose gates keep a close for a store that was away. A child has none of their threads.
_behind: set["Link"] = set()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_native.before_fork,
        after_in_parent=_native.after_fork_in_parent,
        after_in_child=_native.after_fork_in_child,
    )
    os.register_at_fork(after_in_child=_behind.clear)


class Link:
    def __init__(self, where: str | os.PathLike[str] | None, init: bool, token: str | None) -> None:
        if where is None:
            where = os.environ.get("OUTLAY_SERVER") or None
        if isinstance(where, str) and "://" in where:
            if init:
                raise Error("invalid", "init makes a state directory, so it cannot go with a URL")
            self.where, self._token = where, token or os.environ.get("OUTLAY_TOKEN")
            self.handle = native(_native.Handle.server, where, self._token)
        else:
            if token is not None:
                raise Error("invalid", "a token needs a server's URL, not a directory")
            self.handle = native(_native.Handle.directory, where, init)
            self.where, self._token = str(self.handle.dir), None

    def action(self, command: str, /, **fields: object) -> Outcome:
        return Outcome(self.execute(command, fields))

    def answer(self, command: str, /, **fields: object) -> Answer:
        return Answer(self.execute(command, fields))

    def execute(self, command: str, fields: Mapping[str, object]) -> Any:
        return _json.decode(native(self.handle.execute, command, _json.encode_fields(fields)))

    def wait(self, id: str, timeout: float | None) -> Outcome:
        """Sleeps in Python, where a signal can interrupt it."""
        schedule = pauses(timeout)
        while (outcome := self.action("show", id=id)).state == "pending":
            if (pause := next(schedule, None)) is None:
                break
            time.sleep(pause)
        return outcome

    def keep_trying(self, id: str) -> None:
        """Notes that the gate has kept a close, so that the process waits for it before it ends."""
        log.warning("the end of %r is not recorded yet: the ledger is away", id)
        _behind.add(self)

    def __reduce__(self) -> tuple[type["Link"], tuple[str, bool, str | None]]:
        return Link, (self.where, False, self._token)


@atexit.register
def _flush() -> None:
    for link in list(_behind):
        if not link.handle.flush():
            log.error("%s is still away: `outlay reconcile` lists what stays held", link.where)


def pauses(timeout: float | None) -> Iterator[float]:
    """How long to sleep between looks at a pending action, until `timeout` seconds are over."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    while (left := deadline - time.monotonic()) > 0:
        yield min(left, _POLL_SECONDS)
