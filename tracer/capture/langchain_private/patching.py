"""Puts a function around a method of a LangChain class, or a function of its modules."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any


def around(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` gets the real method, then the call's own arguments."""
    real = getattr(owner, name)

    def method(*args: Any, **kwargs: Any) -> Any:
        return wrapper(real, *args, **kwargs)

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        return await wrapper(real, *args, **kwargs)

    setattr(owner, name, wraps(real)(coroutine if inspect.iscoroutinefunction(real) else method))
