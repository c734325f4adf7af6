"""A block of code that runs only under a claimed hold."""

import contextlib
import uuid
from typing import Any, Self, TypeAlias

from . import _asyncio, _json
from ._asyncio import in_thread
from ._errors import Error, Refused
from ._fields import Amount
from ._link import Link
from ._outcomes import Outcome

Errors: TypeAlias = type[BaseException] | tuple[type[BaseException], ...]


class Spend:
    """What `spend` returns. `outcome` is the action as it last stood."""

    __slots__ = (
        "_action",
        "_cost",
        "_has_own_id",
        "_is_entered",
        "_is_voided",
        "_link",
        "_timeout",
        "_void_on",
        "id",
        "outcome",
    )

    outcome: Outcome

    def __init__(
        self,
        link: Link,
        id: str | None,
        action: dict[str, Any],
        wait: bool | float,
        void_on: Errors,
    ) -> None:
        self.id = str(uuid.uuid4()) if id is None else id
        self._link, self._action, self._void_on = link, action, void_on
        self._timeout = None if wait is True else float(wait)
        self._has_own_id, self._is_entered, self._is_voided = id is None, False, False
        self._cost: str | None = None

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
            if self._authorize():
                self.outcome = self._link.wait(self.id, self._timeout)
            self._claim()
        except BaseException:
            self._withdraw()
            raise
        return self

    async def __aenter__(self) -> Self:
        self._enter_once()
        try:
            if await in_thread(self._authorize):
                self.outcome = await _asyncio.wait(self._link, self.id, self._timeout)
            await in_thread(self._claim)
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

    def _authorize(self) -> bool:
        """Whether to wait for a person."""
        self.outcome = self._link.action("authorize", id=self.id, **self._action)
        return self.outcome.state == "pending" and self._timeout != 0

    def _claim(self) -> None:
        if not self.outcome:
            self._withdraw()
            raise Refused(self.outcome)
        try:
            self.outcome = self._link.action("claim", id=self.id)
        except Error as error:
            if error.code == "wrong-state":
                # If somebody else has claimed it, it is not ours to withdraw.
                self.outcome = self._link.action("show", id=self.id)
            raise

    def _withdraw(self) -> None:
        """Nobody can come back for an id that we made, so an approval would hold money for ever."""
        known = getattr(self, "outcome", None)
        if self._has_own_id and (known is None or known.state == "pending" or known.proceed):
            self._has_own_id = False
            with contextlib.suppress(Error):
                self.outcome = self._link.action("void", id=self.id)

    def _end(self, error: BaseException | None) -> None:
        if self._is_voided or (self._cost is None and isinstance(error, self._void_on)):
            self.outcome = self._link.action("void", id=self.id)
        elif error is None or self._cost is not None:
            self.outcome = self._link.action("settle", id=self.id, amount=self._cost)
        else:
            error.add_note(f"outlay: the action {self.id!r} stays held: settle or void it")
