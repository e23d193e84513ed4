"""Messages and progress bars. Text from users is never read as markup."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

Item = TypeVar("Item")
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
errors = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def complain(message: str) -> None:
    errors.print(message, style="red")


def progress_bar(hidden: bool = False) -> Progress:
    return Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=errors, disable=hidden)


def track(items: Iterable[Item], doing: str, total: int | None = None) -> Iterator[Item]:
    with progress_bar() as bar:
        yield from bar.track(items, total, description=doing)


@contextmanager
def counter(doing: str) -> Iterator[Callable[[int], None]]:
    """A function to call after each item, with the total."""
    with progress_bar() as bar:
        task = bar.add_task(doing, total=None)
        yield lambda total: bar.update(task, total=total, advance=1)
