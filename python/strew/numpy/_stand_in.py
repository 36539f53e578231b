"""What takes the place of one of NumPy's functions."""

import functools
import pkgutil
from collections.abc import Callable
from typing import Any, TypeVar, cast

from strew.numpy._route import DECLINED

_Function = TypeVar("_Function", bound=Callable[..., Any])


class StandIn(functools.partial[Any]):
    """Equals its original, so that a table of `__array_function__` may name either."""

    original: Any
    __qualname__: str

    def stand_for(self, original: Any, name: str, doc: str | None) -> None:
        self.original, self.__doc__, self.__module__ = original, doc, "strew.numpy"
        self.__name__, self.__qualname__ = name.rpartition(".")[2], name

    def __eq__(self, other: object) -> bool:
        return other is self or bool(self.original == other)

    def __hash__(self) -> int:
        return hash(self.original)

    def __repr__(self) -> str:
        return repr(self.original)

    def __reduce__(self) -> tuple[Any, ...]:
        return pkgutil.resolve_name, (f"strew.numpy:{self.__qualname__}",)


def instead_of(
    original: _Function, fallback: Callable[..., Any] | None = None, name: str | None = None
) -> Callable[[Callable[..., Any]], _Function]:
    """Calls `fallback`, or else `original`, where the decorated function declines. That may also
    return `NotImplemented`, which is quicker."""
    otherwise = fallback or original

    def decorate(attempt: Callable[..., Any]) -> _Function:
        @functools.wraps(attempt)
        def function(*args: Any, **kwargs: Any) -> Any:
            try:
                result = attempt(*args, **kwargs)
            except DECLINED:
                result = NotImplemented
            return otherwise(*args, **kwargs) if result is NotImplemented else result

        stand_in = StandIn(function)
        stand_in.stand_for(original, name or attempt.__name__, attempt.__doc__)
        return cast(_Function, stand_in)

    return decorate
