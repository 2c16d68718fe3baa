"""Message lists, and which messages were added, removed, edited or moved between two of them."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator
from itertools import compress, count, pairwise
from operator import ne
from typing import Literal, NamedTuple

from msgspec import Struct
from rapidfuzz.distance import LCSseq

from tracer.analysis.worddiff import similarity
from tracer.recording.contents import Contents, Snapshot
from tracer.recording.values import Digest, Message

_BOOKKEEPING = frozenset({"response_metadata", "usage_metadata"})
_GUESSES = 8
"""How many dropped messages a new one is compared with, to see whether it rewrites one."""


class History(Struct, frozen=True):
    """A message list that reads only the messages asked for, however long the thread is."""

    digests: list[Digest]
    contents: Contents | None = None

    @classmethod
    def of(cls, snapshot: Snapshot | None, field: str = "messages") -> "History":
        if snapshot is None or field not in snapshot.digests:
            return cls([])
        contents = snapshot.contents
        return cls(contents.message_digests(snapshot.digests[field]) or [], contents)

    def __len__(self) -> int:
        return len(self.digests)

    def __getitem__(self, place: int) -> Message:
        digest = self.digests[place]
        value = self.contents and self.contents.value(digest)
        return value if isinstance(value, Message) else Message("chat", value, digest=digest)

    def __iter__(self) -> Iterator[Message]:
        return map(self.__getitem__, range(len(self)))

    def last(self, role: str) -> Message | None:
        backwards = map(self.__getitem__, reversed(range(len(self))))
        return next((message for message in backwards if message.role == role), None)


class Edit(NamedTuple):
    op: Literal["added", "removed", "edited", "moved"]
    old: int | None
    """The message's place in the list before."""
    new: int | None


def same(old: Message, new: Message) -> bool:
    """Whether `new` says what `old` did.

    A copy may have another id, and lack what LangChain stamps on a message: the agent's or tool's
    name, the token counts, and a provider's empty fields.
    """
    unnamed = new.name is None and new.role in ("ai", "tool")
    lost = (old.extra[key] for key in old.extra.keys() - new.extra.keys() - _BOOKKEEPING)
    return (
        (old.role, old.content, old.tool_calls, old.tool_call_id, old.status)
        == (new.role, new.content, new.tool_calls, new.tool_call_id, new.status)
        and (unnamed or old.name == new.name)
        and all(old.extra.get(key) == value for key, value in new.extra.items())
        and all(isinstance(value, dict) and not any(value.values()) for value in lost)
    )


def gist(message: Message) -> Hashable:
    """A dictionary key that copies of a message share."""
    calls = tuple(str(call.get("id")) for call in message.tool_calls)
    return message.role, message.text, message.tool_call_id, calls


def edits(before: History, after: History, *, guess: bool = True) -> list[Edit]:
    """The removals, then the other edits in their new order.

    With `guess`, a message that takes the place of a like one counts as its rewrite, whatever its
    id: wrap hooks often build their messages afresh.
    """
    olds, news = _differing(before.digests, after.digests)
    if not olds:
        return [Edit("added", None, new) for new in news]
    sources: dict[int, int] = {}
    keys: list[Callable[[History, int], Hashable]] = [
        lambda history, place: history.digests[place],
        lambda history, place: history[place].id,
        lambda history, place: gist(history[place]),
    ]
    for key in keys:
        _match(before, after, olds, news, key, sources)
    steady = _in_order(sources)
    if guess and len(sources) < len(news):
        _match_rewrites(before, after, olds, news, sources, steady)
    kept = set(sources.values())
    found = [Edit("removed", old, None) for old in olds if old not in kept]
    for new in news:
        old = sources.get(new)
        if old is None:
            found.append(Edit("added", None, new))
        elif new not in steady:
            found.append(Edit("moved", old, new))
        elif before.digests[old] != after.digests[new] and not same(before[old], after[new]):
            found.append(Edit("edited", old, new))
    return found


def _differing(old: list[Digest], new: list[Digest]) -> tuple[range, range]:
    """What is left of each list without their common start and end."""
    if new[: len(old)] == old:  # The usual case, and far quicker than the search below.
        return range(len(old), len(old)), range(len(old), len(new))
    shorter = min(len(old), len(new))
    start = next(compress(count(), map(ne, old, new)), shorter)
    end = 0
    while end < shorter - start and old[-1 - end] == new[-1 - end]:
        end += 1
    return range(start, len(old) - end), range(start, len(new) - end)


def _match(
    before: History,
    after: History,
    olds: range,
    news: range,
    key: Callable[[History, int], Hashable],
    sources: dict[int, int],
) -> None:
    """Pair the still unpaired messages that have equal keys, in order."""
    if len(sources) == len(news):
        return
    taken = set(sources.values())
    free: defaultdict[Hashable, deque[int]] = defaultdict(deque)
    for old in olds:
        if old not in taken:
            free[key(before, old)].append(old)
    free.pop(None, None)
    for new in news:
        if new not in sources and (places := free.get(key(after, new))):
            sources[new] = places.popleft()


def _in_order(sources: dict[int, int]) -> set[int]:
    """The largest set of paired messages that kept their order; the rest were moved."""
    news = sorted(sources)
    olds = [sources[new] for new in news]
    blocks = LCSseq.editops(olds, sorted(olds)).as_matching_blocks()
    return {new for start, _, size in blocks for new in news[start : start + size]}


def _match_rewrites(
    before: History,
    after: History,
    olds: range,
    news: range,
    sources: dict[int, int],
    steady: set[int],
) -> None:
    """Pair what was dropped with what was put in, within each gap between steady messages."""
    taken = set(sources.values())
    posts = [(olds.start - 1, news.start - 1), *sorted((sources[new], new) for new in steady)]
    for (old_from, new_from), (old_to, new_to) in pairwise([*posts, (olds.stop, news.stop)]):
        dropped = [old for old in range(old_from + 1, old_to) if old not in taken]
        put = [new for new in range(new_from + 1, new_to) if new not in sources]
        if [before[old].role for old in dropped] == [after[new].role for new in put]:
            pairs = list(zip(put, dropped, strict=True))
        else:
            pairs = list(_alike(before, after, deque(dropped), put))
        sources.update(pairs)
        steady.update(new for new, _ in pairs)


def _alike(
    before: History, after: History, dropped: deque[int], put: list[int]
) -> Iterator[tuple[int, int]]:
    for new in put:
        for skipped in range(min(_GUESSES, len(dropped))):
            if _rewrites(before[dropped[skipped]], after[new]):
                yield new, [dropped.popleft() for _ in range(skipped + 1)][-1]
                break


def _rewrites(old: Message, new: Message) -> bool:
    if old.role != new.role or old.tool_call_id != new.tool_call_id:
        return False
    return old.role == "tool" or similarity(old.text, new.text) >= 0.6
