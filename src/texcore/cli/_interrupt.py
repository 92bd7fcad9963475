"""Ctrl-C that ends a command within a second, even in the middle of a kernel.

Python raises KeyboardInterrupt only between two calls, and waits for its threads before it exits. So a
watching thread, which the signal wakes at once, ends the process if it has not wound up by itself in time.
Nothing is lost by that: outputs are renamed only when whole, and the journal survives a kill.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer

INTERRUPTED = 130
_SECONDS_TO_WIND_UP = 0.5
_SHOW_CURSOR = "\n\x1b[?25h"  # a progress bar hides it


@contextmanager
def interruptible(advice: str = "") -> Iterator[None]:
    """Decorates a command. After Ctrl-C it prints one line, with `advice`, and exits with status 130."""
    said = threading.Lock()

    def say(start: str = "") -> None:
        if said.acquire(blocking=False):
            print(f"{start}texcore: interrupted{advice and f'; {advice}'}", file=sys.stderr, flush=True)

    def watch(signals: socket.socket) -> None:
        with signals:
            while number := signals.recv(1):
                if number[0] == signal.SIGINT:
                    time.sleep(_SECONDS_TO_WIND_UP)
                    say(_SHOW_CURSOR if sys.stderr.isatty() else "")
                    os._exit(INTERRUPTED)

    if threading.current_thread() is not threading.main_thread():  # which alone hears signals
        yield
        return
    signals, sender = socket.socketpair()
    sender.setblocking(False)
    earlier = signal.set_wakeup_fd(sender.fileno())
    threading.Thread(target=watch, args=[signals], daemon=True).start()
    try:
        yield
    except KeyboardInterrupt:
        say()
        raise typer.Exit(INTERRUPTED) from None
    finally:
        signal.set_wakeup_fd(earlier)
        sender.close()
