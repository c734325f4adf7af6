"""Blocking calls, made from asyncio."""

import asyncio
import functools
from collections.abc import Callable, Coroutine, Generator
from typing import Any, TypeVar

from ._link import Link, pauses
from ._outcomes import Outcome

T = TypeVar("T")


async def in_thread(work: Callable[[], T]) -> T:
    """A cancellation takes effect once `work` is over, so that what follows knows what it did."""
    future = asyncio.get_running_loop().run_in_executor(None, work)
    cancelled = None
    while not future.done():
        try:
            await asyncio.wait([future])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled is not None:
        raise cancelled from future.exception()
    return future.result()


async def wait(link: Link, id: str, timeout: float | None) -> Outcome:
    """Takes no thread while it sleeps, so any number of tasks can wait."""
    schedule, show = pauses(timeout), functools.partial(link.action, "show", id=id)
    while (outcome := await in_thread(show)).state == "pending":
        if (pause := next(schedule, None)) is None:
            break
        await asyncio.sleep(pause)
    return outcome


class Unawaited(Coroutine[Any, Any, T]):
    """A coroutine with no truth value. A plain one is true, so a forgotten `await` would permit."""

    def __init__(self, coroutine: Coroutine[Any, Any, T]) -> None:
        self._coroutine = coroutine

    def __bool__(self) -> bool:
        raise TypeError("this call has decided nothing yet: await it")

    def __await__(self) -> Generator[Any, None, T]:
        return self._coroutine.__await__()

    def send(self, value: Any, /) -> Any:
        return self._coroutine.send(value)

    def throw(self, *error: Any) -> Any:
        return self._coroutine.throw(*error)

    def close(self) -> None:
        self._coroutine.close()
