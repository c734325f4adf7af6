"""A block of code that runs only under a claimed hold."""

import contextlib
import uuid
from collections.abc import Collection
from typing import Any, Self, TypeAlias

from . import _asyncio, _json, _native
from ._asyncio import in_thread
from ._errors import Error, Refused, native
from ._fields import Amount
from ._link import Link
from ._outcomes import Outcome

Errors: TypeAlias = type[BaseException] | tuple[type[BaseException], ...]


class Spend:
    """What `spend` returns. `outcome` is the action as it last stood.

    Put what was really used, such as tokens, into `quantities`. The rest is settled as held.
    """

    __slots__ = (
        "_action",
        "_cost",
        "_course",
        "_has_own_id",
        "_is_entered",
        "_is_voided",
        "_link",
        "_timeout",
        "_void_on",
        "id",
        "outcome",
        "quantities",
    )

    outcome: Outcome

    def __init__(
        self,
        link: Link,
        id: str | None,
        action: dict[str, Any],
        wait: bool | float,
        void_on: Errors,
        enforces: Collection[str],
    ) -> None:
        self.id = str(uuid.uuid4()) if id is None else id
        self._link, self._action, self._void_on = link, action, void_on
        self._timeout = None if wait is True else float(wait)
        self._has_own_id, self._is_entered, self._is_voided = id is None, False, False
        self._cost: str | None = None
        self.quantities: dict[str, int] = {}
        names = [enforces] if isinstance(enforces, str) else list(enforces)
        self._course = native(_native.Course, link.handle, names, id is None)

    @property
    def cost(self) -> Amount | None:
        """Set it to what was really spent. That is settled, even if an exception follows."""
        return self._cost

    @cost.setter
    def cost(self, amount: Amount) -> None:
        self._cost = _json.amount_text("cost", amount)

    def nothing_spent(self) -> None:
        """Frees the hold when the block ends, however it ends."""
        self._is_voided = True

    def __bool__(self) -> bool:
        raise TypeError("spend decides nothing until it is entered: use it in a `with` statement")

    def __enter__(self) -> Self:
        self._enter_once()
        try:
            if self._admit():
                self._link.wait(self.id, self._timeout)
                self._start()
        except BaseException:
            self._withdraw()
            raise
        return self

    async def __aenter__(self) -> Self:
        self._enter_once()
        try:
            if await in_thread(self._admit):
                await _asyncio.wait(self._link, self.id, self._timeout)
                await in_thread(self._start)
        except BaseException:
            await in_thread(self._withdraw)
            raise
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        try:
            self._end(error)
        except Error as failure:
            if error is None:
                raise
            error.add_note(f"outlay: the action {self.id!r} stays held: {failure}")

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await in_thread(lambda: self.__exit__(kind, error, traceback))

    def _enter_once(self) -> None:
        if self._is_entered:
            raise Error("wrong-state", "a spend can be entered once: call `spend` again")
        self._is_entered = True

    def _admit(self) -> bool:
        """Whether to wait for a person. Otherwise the action is running, or this raises."""
        fields = _json.encode_fields({"id": self.id, **self._action})
        self._read(*native(self._course.admit, fields))
        if self.outcome.state == "pending" and self._timeout != 0:
            return True
        self._insist()
        return False

    def _start(self) -> None:
        self._read(*native(self._course.start, self.id))
        self._insist()

    def _read(self, outcome: str, obstacle: tuple[str, str] | None) -> None:
        self.outcome = Outcome(_json.decode(outcome))
        if obstacle is not None:
            code, why = obstacle
            raise Refused(self.outcome, why) if code == "refused" else Error(code, why)

    def _insist(self) -> None:
        if not self._course.is_running():
            self._withdraw()
            raise Refused(self.outcome)

    def _withdraw(self) -> None:
        """Nobody can come back for an id that we made, so an approval would hold money for ever."""
        known = getattr(self, "outcome", None)
        with contextlib.suppress(Error):
            if self._course.is_running():
                self._close({"state": "absent", "detail": "its block was never entered"})
            elif self._has_own_id and known is not None and known.state == "pending":
                self._has_own_id = False
                self._recorded(native(self._course.withdraw, self.id))

    def _end(self, error: BaseException | None) -> None:
        is_measured = self._cost is not None or bool(self.quantities)
        if self._is_voided or (not is_measured and isinstance(error, self._void_on)):
            self._close({"state": "absent"})
        elif error is None or is_measured:
            self._close({"state": "applied", "amount": self._cost, "quantities": self.quantities})
        else:
            error.add_note(f"outlay: the action {self.id!r} stays held: settle or void it")

    def _close(self, observation: dict[str, Any]) -> None:
        self._recorded(native(self._course.close, _json.encode_fields(observation)))

    def _recorded(self, outcome: str | None) -> None:
        if outcome is None:
            self._link.keep_trying(self.id)
        else:
            self.outcome = Outcome(_json.decode(outcome))
