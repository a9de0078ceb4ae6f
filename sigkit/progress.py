"""Progress of long work: a text bar in a terminal or notebook, or a listener such as a dashboard."""

from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
Listener = Callable[[str, int, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class Cancelled(BaseException):
    """Raised by a listener to stop the work that it follows."""


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    """Send this thread's progress to ``listener(label, done, total)`` instead of drawing bars."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def ignore(label: str, done: int, total: int | None) -> None:
    """The listener that shows nothing."""


def track(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items`, showing progress and an estimate once the loop has taken two seconds."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    listener = _listener.get()
    if listener is None:
        yield from tqdm(items, desc=label, total=total, delay=2, mininterval=0.5, leave=None, ncols=90)
        return
    listener(label, 0, total)
    for done, item in enumerate(items, start=1):
        yield item
        listener(label, done, total)
