"""What a job's process tells its parent, which alone writes to the database."""

from collections.abc import Callable, Set

from msgspec import Struct


class Next(Struct, tag=True):
    """A replay is ready for its next run. The answer is that run's id."""

    original: int
    """The number of the original's run whose turn it belongs to."""


class Stop(Struct, tag=True):
    """The verdict on the current run, which outranks what its recording says."""

    status: str
    reason: str
    middleware: str = ""
    nearest_run: int | None = None
    nearest_span: int | None = None


class Ended(Struct, tag=True):
    """How the current run ended, in case its recording does not arrive to say so."""

    status: str
    reason: str = ""


class Bookmark(Struct, frozen=True):
    """How far a replay has come: its turn, and what it has used of that turn's recordings."""

    turn: int = 0
    stood_in: bool = False
    takes: Set[int] = frozenset()
    reused: Set[int] = frozenset()
    resumes: Set[int] = frozenset()


class Save(Struct, tag=True):
    """All that a later job needs to go on with the thread."""

    checkpoints: bytes = b""
    run: str = ""
    """The run that left the thread in this state."""
    bookmark: Bookmark = Bookmark()
    """For a replay that waits for a decision."""


AnyReport = Next | Stop | Ended | Save
Reporter = Callable[[AnyReport], str]
"""Returns once the parent has acted on the report."""
