"""The two governors: one that blocks, and one for asyncio."""

import os
from collections.abc import Callable, Collection, Coroutine
from typing import Any, Self, Unpack

from . import _asyncio
from ._asyncio import Unawaited, in_thread
from ._commands import AnswerT, Commands, OutcomeT
from ._errors import Refused
from ._fields import Action, Amount
from ._link import Link
from ._outcomes import Answer, Outcome
from ._spend import Errors, Spend
from ._tool import FunctionT, Tool


class Base(Commands[OutcomeT, AnswerT]):
    def __init__(
        self,
        dir: str | os.PathLike[str] | None = None,
        *,
        init: bool = False,
        token: str | None = None,
    ) -> None:
        """Opens a state directory, or a server if `dir` is a URL.

        Without `dir` it takes `OUTLAY_SERVER`, `OUTLAY_DIR`, or the nearest state directory.
        Only `init=True` makes a ledger. The default `token` is `OUTLAY_TOKEN`.
        """
        self._link = Link(dir, init, token)

    def spend(
        self,
        id: str | None = None,
        *,
        wait: bool | float = False,
        void_on: Errors = (),
        enforces: Collection[str] = (),
        **action: Unpack[Action],
    ) -> Spend:
        """For `with` or `async with`: authorizes and claims, or raises `Refused`; then settles.

        `wait` is how many seconds to wait for a person, or `True` for as long as it takes.
        An exception keeps the hold, unless `void_on` lists it as proof that nothing was spent.
        `enforces` names the constraints that your code keeps. Any other refuses the action.
        """
        return Spend(self._link, id, dict(action), wait, void_on, enforces)

    def tool(
        self,
        name: str | None = None,
        *,
        cost: Callable[[Any], Amount] | None = None,
        skip: Collection[str] = (),
        wait: bool | float = False,
        void_on: Errors = (),
        enforces: Collection[str] = (),
        on_refusal: Callable[[Refused], object] | None = None,
        **action: object,
    ) -> Callable[[FunctionT], FunctionT]:
        """A decorator that runs each call inside `spend`, with its arguments as `args`.

        A field of the action may be a function of any of the tool's parameters, by name.
        `cost` gives the amount to settle from the result. `skip` names parameters to leave out.
        What `on_refusal` returns is returned in place of raising `Refused`.
        """
        if callable(name):
            raise TypeError("write @governor.tool(), with parentheses")

        def spend(fields: dict[str, Any]) -> Spend:
            return self.spend(wait=wait, void_on=void_on, enforces=enforces, **fields)

        return lambda function: Tool(
            function, {"tool": name} | action, skip, spend, cost, on_refusal
        ).wrapped(function)

    def close(self) -> None:
        """Closes the connection. The next command opens it again."""
        self._link.handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._link.where!r})"


class Governor(Base[Outcome, Answer]):
    """A ledger, for any number of threads. A call returns once its answer is durable."""

    def wait(self, id: str, timeout: float | None = None) -> Outcome:
        """The action, once it is no longer pending or `timeout` seconds have passed."""
        return self._link.wait(id, timeout)

    def _action(self, command: str, /, **fields: object) -> Outcome:
        return self._link.action(command, **fields)

    def _answer(self, command: str, /, **fields: object) -> Answer:
        return self._link.answer(command, **fields)


class AsyncGovernor(Base[Coroutine[Any, Any, Outcome], Coroutine[Any, Any, Answer]]):
    """The same commands, to be awaited. They run in the event loop's threads."""

    def wait(self, id: str, timeout: float | None = None) -> Coroutine[Any, Any, Outcome]:
        """The action, once it is no longer pending or `timeout` seconds have passed."""
        return Unawaited(_asyncio.wait(self._link, id, timeout))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await in_thread(self.close)

    def _action(self, command: str, /, **fields: object) -> Coroutine[Any, Any, Outcome]:
        return Unawaited(in_thread(lambda: self._link.action(command, **fields)))

    def _answer(self, command: str, /, **fields: object) -> Coroutine[Any, Any, Answer]:
        return Unawaited(in_thread(lambda: self._link.answer(command, **fields)))
