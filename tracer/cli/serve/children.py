"""Child processes that are restarted when they die, and that never outlive this process."""

import logging
import subprocess
import time
from collections.abc import Callable, Sequence

logger = logging.getLogger(__name__)

_LONGEST_PAUSE_SECONDS = 10.0
_GRACE_SECONDS = 3.0


class Group:
    """A command with everything that it starts.

    The group's leader is a shell that waits on a pipe from this process. When the pipe closes,
    which the system sees to even after `kill -9`, the shell kills the whole group.
    """

    def __init__(self, command: Sequence[str], descriptors: Sequence[int] = ()) -> None:
        self.started = time.monotonic()
        self._leader = subprocess.Popen(
            ["/bin/sh", "-c", "read _; kill -KILL 0"], stdin=subprocess.PIPE, process_group=0
        )
        self.process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, pass_fds=descriptors, process_group=self._leader.pid
        )

    @property
    def ended(self) -> bool:
        return self.process.poll() is not None

    def kill(self) -> None:
        self._leader.communicate()
        self.process.kill()
        self.process.wait()


class Child:
    def __init__(self, name: str, command: Sequence[str], descriptors: Sequence[int] = ()) -> None:
        self.name = name
        self._command = command
        self._descriptors = descriptors
        self._current: Group | None = Group(command, descriptors)
        self._leaving: list[Group] = []
        self._pause = 0.0
        self._restart_at = 0.0

    def tend(self) -> None:
        """Clear up after whatever has ended, and start again what should be running."""
        for group in [group for group in self._leaving if group.ended]:
            group.kill()
            self._leaving.remove(group)
        now = time.monotonic()
        if self._current and self._current.ended:
            code = self._current.process.returncode
            logger.warning("The %s ended with status %s. Starting it again.", self.name, code)
            # Something that cannot start at all must not take a whole core.
            short_lived = now - self._current.started < _LONGEST_PAUSE_SECONDS
            self._pause = min(2 * self._pause + 0.2, _LONGEST_PAUSE_SECONDS) if short_lived else 0
            self._restart_at = now + self._pause
            self._current.kill()
            self._current = None
        if self._current is None and now >= self._restart_at:
            self._current = Group(self._command, self._descriptors)

    def retire(self) -> None:
        """Ask the process to finish its work and end. The next `tend` starts a new one."""
        if self._current:
            self._current.process.terminate()
            self._leaving.append(self._current)
        self._current, self._restart_at = None, 0.0

    def stop(self, busy: Callable[[], bool] = lambda: True) -> None:
        """Ask the process to end. Kill it after a grace, or as soon as it is not `busy`."""
        self.retire()
        deadline = time.monotonic() + _GRACE_SECONDS
        while time.monotonic() < deadline and busy():
            if all(group.ended for group in self._leaving):
                break
            time.sleep(0.05)
        while self._leaving:
            self._leaving.pop().kill()
