"""Runs turbo-shell on a pseudo-terminal."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

from harness import PATIENCE_SECONDS, SHELL


class Terminal:
    """A context in which the program runs. `shown` is all that it has written so far."""

    def __init__(self, *arguments, columns=100, env=None, **options):
        self.master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.process = subprocess.Popen(
            [SHELL, *map(str, arguments)],
            env=os.environ | {"TERM": "xterm", "NO_COLOR": "", "LC_ALL": "C.UTF-8"} | (env or {}),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **{"stdin": slave, "stdout": slave, "stderr": slave} | options,
        )
        os.close(slave)
        self.received = b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        assert "Sanitizer" not in self.shown, self.shown

    @property
    def shown(self):
        return self.received.decode(errors="replace")

    def _read(self):
        assert select.select([self.master], [], [], PATIENCE_SECONDS)[0], self.shown
        try:
            data = os.read(self.master, 1 << 16)
        except OSError:  # the program has closed its end
            return False
        self.received += data
        return bool(data)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def wait_for(self, text):
        while text not in self.shown:
            assert self._read(), self.shown

    def wait_until_reading(self):
        """libedit misses a signal that comes between its echo of a key and its next read."""
        status = Path(f"/proc/{self.process.pid}/status")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while "(sleeping)" not in status.read_text():
            assert time.monotonic() < deadline, self.shown
            time.sleep(0.01)

    def finish(self):
        """The exit status."""
        while self._read():
            pass
        return self.process.wait(PATIENCE_SECONDS)
