"""Progress on standard error: a bar in a terminal, plain lines anywhere else."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta

_FIRST_WAIT, _LONGEST_WAIT = 10, 300  # seconds between lines, which grow so that long work does not fill a log


_owed: list[str] = []
_running: list[str] = []


@contextmanager
def after_a_line_break() -> Iterator[None]:
    """For when the cursor is in the middle of somebody's line. It is broken only if there is something to say."""
    _owed.append("\n")
    try:
        yield
    finally:
        _owed.clear()


def say(text: str, end: str = "\n") -> None:
    print(*_owed, text, sep="", end=end, file=sys.stderr, flush=True)
    _owed.clear()


@contextmanager
def progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with the amount of work just done. Work inside other work is not shown."""
    shown = _bar if sys.stderr.isatty() and not os.environ.get("CI") else _lines
    with nullcontext(lambda _: None) if _running or not total else shown(title, total) as advance:
        _running.append(title)
        try:
            yield advance
        finally:
            _running.pop()


@contextmanager
def _bar(title: str, total: int) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    say("", end="")
    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(escape(title), total=total)
        yield lambda amount: bar.advance(task, amount)


@contextmanager
def _lines(title: str, total: int) -> Iterator[Callable[[int], None]]:
    start = last = time.monotonic()
    done, wait = 0, _FIRST_WAIT
    first, warm = 0, start  # the first work also pays for imports and compiling, so the pace is taken after it

    def advance(amount: int) -> None:
        nonlocal done, last, wait, first, warm
        done += amount
        now = time.monotonic()
        if not first:
            first, warm = done, now
        elif done - first >= total / 100 and now - last >= wait:
            last, wait = now, min(3 * wait, _LONGEST_WAIT)
            left = timedelta(seconds=round((now - warm) * (total - done) / (done - first)))
            say(f"{title}: {done}/{total}, {left} left")

    say(f"{title}: 0/{total}")
    yield advance
    if (seconds := time.monotonic() - start) >= _FIRST_WAIT:
        say(f"{title}: {done}/{total} in {seconds:.0f} s")
