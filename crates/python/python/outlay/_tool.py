"""The decorator that governs a function's calls."""

import contextlib
import functools
import inspect
import logging
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeVar, cast

from ._asyncio import in_thread
from ._errors import Refused
from ._fields import Action, Amount
from ._spend import Spend

log = logging.getLogger("outlay")

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


class Tool:
    def __init__(
        self,
        function: Callable[..., Any],
        action: dict[str, object],
        skip: Collection[str],
        spend: Callable[[dict[str, Any]], Spend],
        cost: Callable[[Any], Amount] | None,
        on_refusal: Callable[[Refused], object] | None,
    ) -> None:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator runs after its call has returned: use `spend` inside it")
        self._signature = inspect.signature(function)
        self._action = action | {"tool": action["tool"] or function.__name__}
        self._needs = {
            field: list(inspect.signature(value).parameters)
            for field, value in action.items()
            if callable(value)
        }
        self._skip = {skip} if isinstance(skip, str) else set(skip)
        self._spend, self._cost, self._on_refusal = spend, cost, on_refusal

        if unknown := action.keys() - {"id", *Action.__annotations__}:
            raise TypeError(f"an action has no field {min(unknown)!r}")
        if unknown := self._skip.union(*self._needs.values()) - self._signature.parameters.keys():
            raise TypeError(f"{self._action['tool']} has no parameter {min(unknown)!r}")
        self._skip.update(name for name in list(self._signature.parameters)[:1] if _is_self(name))

    def wrapped(self, function: FunctionT) -> FunctionT:
        def call(*args: Any, **kwargs: Any) -> Any:
            spend = self._spend(self._fields(args, kwargs))
            with contextlib.ExitStack() as stack:
                try:
                    stack.enter_context(spend)
                except Refused as refusal:
                    return self._refuse(refusal)
                result = function(*args, **kwargs)
                stack.pop_all()
            self._settle(spend, result)
            return result

        async def call_async(*args: Any, **kwargs: Any) -> Any:
            spend = self._spend(self._fields(args, kwargs))
            async with contextlib.AsyncExitStack() as stack:
                try:
                    await stack.enter_async_context(spend)
                except Refused as refusal:
                    return self._refuse(refusal)
                result = await function(*args, **kwargs)
                stack.pop_all()
            await in_thread(lambda: self._settle(spend, result))
            return result

        wrapper = call_async if inspect.iscoroutinefunction(function) else call
        return cast(FunctionT, functools.wraps(function)(wrapper))

    def _fields(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        fields: dict[str, Any] = {"args": dict(self._recorded(bound.arguments))} | self._action
        for field, names in self._needs.items():
            fields[field] = fields[field](**{name: bound.arguments[name] for name in names})
            if fields[field] is None and field in ("amount", "amount_atomic"):
                raise TypeError(f"the function for {field} gave None, which no budget would count")
        return fields

    def _recorded(self, arguments: dict[str, Any]) -> Iterator[tuple[str, Any]]:
        # Backwards, so that nothing in **kwargs takes the place of a named parameter.
        for name, value in reversed(arguments.items()):
            if name in self._skip:
                continue
            if self._signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD:
                yield from value.items()
            else:
                yield name, value

    def _refuse(self, refusal: Refused) -> object:
        if self._on_refusal is None:
            raise refusal
        return self._on_refusal(refusal)

    def _settle(self, spend: Spend, result: object) -> None:
        """The tool has run. To raise now would lose its result, and invite a second run."""
        try:
            with contextlib.ExitStack() as stack:
                stack.push(spend)
                if self._cost is not None:
                    spend.cost = self._cost(result)
        except Exception:
            log.exception("the action %r ran, but was not settled and stays held", spend.id)


def _is_self(name: str) -> bool:
    return name in ("self", "cls")
