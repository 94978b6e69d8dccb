"""The list that a batch function gets, and the order in which its outcomes are meant."""

import operator
from collections.abc import Iterator
from typing import Any


class Batch(list[Any]):
    """A function that rearranges this may return outcomes in the old order or in the new.

    Only a sort before the first look is clear, for the function has then seen no other order.
    """

    def __init__(self, given: list[Any]) -> None:
        super().__init__(given)
        self.meant = given  # what the outcomes are for, in their order
        self._was_read = False

    def is_rearranged(self) -> bool:
        """If so, there is no telling whether the function kept to `meant`."""
        same = len(self) == len(self.meant) and all(map(operator.is_, self, self.meant))
        return not same and len(self.meant) > 1

    def sort(self, **how: Any) -> None:
        super().sort(**how)
        if not self._was_read and len(self) == len(self.meant):
            self.meant = super().copy()

    def __iter__(self) -> Iterator[Any]:
        self._was_read = True
        return super().__iter__()

    def __reversed__(self) -> Iterator[Any]:
        self._was_read = True
        return super().__reversed__()

    def __getitem__(self, where: Any) -> Any:
        self._was_read = True
        return super().__getitem__(where)

    def copy(self) -> list[Any]:
        return list(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self.copy(),)
