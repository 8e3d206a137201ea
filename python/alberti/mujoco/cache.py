"""A bounded cache, for resources whose parameters may change in every frame."""

from collections.abc import Callable
from typing import Generic, TypeVar

Key = TypeVar("Key")
Value = TypeVar("Value")


class LruCache(Generic[Key, Value]):
    """Keeps the `capacity` most recently used values."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values: dict[Key, Value] = {}

    def get_or_create(self, key: Key, create_value: Callable[[Key], Value]) -> Value:
        """Returns the value of `key`, which is `create_value(key)` if it is not cached."""
        value = self._values[key] = self._values.pop(key) if key in self._values else create_value(key)
        if len(self._values) > self._capacity:
            del self._values[next(iter(self._values))]
        return value

    def remove_matching(self, predicate: Callable[[Key], bool]) -> None:
        """Removes the values whose key satisfies `predicate`."""
        self._values = {key: value for key, value in self._values.items() if not predicate(key)}
