"""Tells from a text before and after a hook which values the hook took out of it.

A change is a redaction where a placeholder took a value's place, where a pseudonym or a shorthand
did, or where a value that the detectors know was removed or swapped and nothing else was. Added
text, a corrected word, a rewritten tag and a summary are none of these.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

from rapidfuzz import fuzz

from tracer.analysis.privacy.detectors.match import CJK, Match, before
from tracer.analysis.privacy.detectors.scanner import Scanner
from tracer.analysis.privacy.hunks import WORD, Hunk, hunks, whole
from tracer.analysis.privacy.names import is_pseudonym, names_in
from tracer.analysis.privacy.placeholders import PATTERN, Placeholder, Strategy, placeholders
from tracer.analysis.privacy.shorthand import shortened
from tracer.analysis.privacy.spelling import canonical
from tracer.analysis.privacy.tags import is_tag

_CORE = re.compile(r"[\w/~+$€£¥](?:.*[\w/=%])?", re.DOTALL)
_LIST_ITEM = re.compile(r"[^,;:，、\n]+")
_FIELD_NAME = re.compile(r"""\w+["']? ?[:=：] ?["']?\Z""")
_OPENING_TAG = re.compile(r"(\w+)[:：] ?")
_BETWEEN_TWO = re.compile(r"(?<=\D) (?=\d)|(?<=\d) (?=\D)")
_LONGEST_GUESS, _LONGEST_VALUE = 120, 10_000
_LONGEST_MARK = 40
_MOST_WORDS = 6
_CORRECTION = 85
"""Text that is this similar to what it replaces, in percent, is a corrected spelling."""


class Removal(NamedTuple):
    start: int
    end: int
    type: str
    """Empty where neither a detector nor the placeholder names one."""
    strategy: Strategy
    at: int
    """The place in the text after."""
    pseudonym: str = ""
    """What stands there, unless it is a placeholder."""


class Edit:
    """One text before and after a hook."""

    def __init__(self, before: str, after: str, scanner: Scanner) -> None:
        self.before, self.after, self.scanner = before, after, scanner
        self.known = scanner.scan(before)
        self._starts = [match.start for match in self.known]
        self._ends = [match.end for match in self.known]

    def removals(self, *, is_copy: bool, is_redactor: bool) -> list[Removal]:
        """`is_copy`: nothing but their likeness says that the two texts are the same message.

        `is_redactor`: the middleware's name says what it is for, so any swap of words counts.
        """
        if self.before in self.after:
            return []
        marks = placeholders(self.after)
        found, changes = self._fill(whole(self.before, self.after), marks), []
        if found is None:
            changes = hunks(self.before, self.after, self.scanner)
            found = [each for hunk in changes for each in self._removed(hunk, is_redactor)]
        found = [each for each in found if not (self._was_placeholder(each) or self._was_tag(each))]
        return found if not is_copy or self._keeps_the_rest(found, changes) else []

    def _keeps_the_rest(self, found: list[Removal], changes: list[Hunk]) -> bool:
        """A redacted copy keeps most other words. A summary with a placeholder in it does not."""
        taken = sum(each.end - each.start for each in found)
        if not self.known and taken >= len(self.before.strip(" .!?\n")):
            return False
        changed = sum(hunk.end - hunk.start for hunk in changes)
        return changed - taken <= (len(self.before) - taken) / 2

    def _was_placeholder(self, removal: Removal) -> bool:
        if self._known_in(removal.start, removal.end):
            return False
        around = self.before[max(0, removal.start - 2) : removal.end + 2]
        marks = [
            each[0] for each in PATTERN.finditer(around) if not re.fullmatch(r"[\w:-]+", each[0])
        ]
        return any(self.before[removal.start : removal.end] in mark for mark in marks)

    def _was_tag(self, removal: Removal) -> bool:
        start, end, _, strategy, at, pseudonym = removal
        if strategy != "redact" or pseudonym or self._known_in(start, end):
            return False
        return is_tag(self.before, start, end, self.after[at : at + _LONGEST_MARK])

    def _known_in(self, start: int, end: int) -> list[Match]:
        return self.known[bisect_right(self._ends, start) : bisect_left(self._starts, end)]

    def _fill(self, hunk: Hunk, marks: list[Placeholder]) -> list[Removal] | None:
        """Read the new text as the old with blanks in it. None if it is not exactly that."""
        start, end, first, last = hunk
        groups = _grouped(self.after, marks)
        if not groups:
            return None
        opening, closing = self.after[first : marks[0].start], self.after[marks[-1].end : last]
        if not self.before.startswith(opening, start) or not self.before.endswith(closing, 0, end):
            return None
        place, end = start + len(opening), end - len(closing)
        found: list[Removal] = []
        for group, following in zip(groups, [*groups[1:], None], strict=True):
            between = self.after[group[-1].end : following[0].start] if following else ""
            kept = self.after[group[0].start : group[-1].end]  # It may have been there before.
            skip = len(kept) if self.before.startswith(kept + between, place) else 1
            stop = self.before.find(between, place + skip, end) if following else end
            if stop <= place:
                return None
            found += self._blank(place, stop, group)
            place = stop + len(between)
        return found

    def _blank(self, start: int, end: int, group: list[Placeholder]) -> list[Removal]:
        """The values in the stretch that one placeholder, or several in a row, stand for."""
        old, new = self.before[start:end], self.after[group[0].start : group[-1].end]
        tag = _OPENING_TAG.match(self.before, start, end) if len(group) > 1 else None
        if tag and is_tag(self.before, *tag.span(1), new):
            return self._blank(tag.end(), end, group[1:])
        mark = next((each for each in group if self.after[each.start : each.end] not in old), None)
        if mark is None or WORD.findall(old.lower()) == WORD.findall(new.lower()):
            return []
        known = self._known_in(start, end)
        certain = any(each.certain for each in group)
        if not certain and len(old) > _LONGEST_GUESS + sum(m.end - m.start for m in known):
            return []
        found = [Removal(*match, mark.strategy, mark.start) for match in known]
        if len(group) > 1 and mark.strategy == "mask" and not (certain or known):
            hunk = Hunk(start, end, group[0].start, group[-1].end)  # As in "1984-**-**".
            if numbers := list(shortened(self.before, self.after, hunk)):
                return [Removal(*each, "mask", mark.start) for each in numbers]
        if len(group) == 1:
            covered = len(known) == 1 and not WORD.search(
                self.before[start : known[0].start] + self.before[known[0].end : end]
            )
            stretches = [] if covered else [(start, end)]
        else:
            edges = [start, *(edge for match in known for edge in match[:2]), end]
            stretches = list(zip(edges[::2], edges[1::2], strict=True))
            if not known and mark.strategy == "redact":
                stretches = _parted(self.before, start, end, len(group))
        for stretch in stretches:
            core = _CORE.search(self.before, *stretch)
            if core and len(core[0]) <= _LONGEST_VALUE and self._is_value(core[0], mark):
                edges_ = self._whole_word(*core.span()) if mark.strategy == "mask" else core.span()
                found.append(Removal(*edges_, mark.label, mark.strategy, mark.start))
        return found

    def _is_value(self, old: str, mark: Placeholder) -> bool:
        """One id in the place of another is no hash, and a bullet in the place of "1." no mask."""
        if mark.certain or mark.strategy == "redact":
            return True
        if mark.strategy == "hash":
            return not re.search(r"[0-9a-f]{4}", old) or not re.search("[a-f]", old)
        return bool(re.match(f"[{CJK}]", old)) or len(old) == mark.end - mark.start > 1

    def _whole_word(self, start: int, end: int) -> tuple[int, int]:
        """A mask may keep a value's first and last characters, as in "J***n" and "张*"."""
        if end - start <= 2 and re.match(f"[{CJK}]{{2}}", self.before[max(0, start - 1) : end]):
            return max(0, start - 1), end
        left = re.match("[A-Za-z0-9]*", self.before[max(0, start - 64) : start][::-1])
        right = re.match("[A-Za-z0-9]*", self.before[end : end + 64])
        return start - (left.end() if left else 0), end + (right.end() if right else 0)

    def _removed(self, hunk: Hunk, is_redactor: bool) -> list[Removal]:
        found = list(self._explain(hunk, is_redactor))
        covered = {each[:2] for each in found}
        put = self.after[hunk.first : hunk.last].strip()
        for start, end, kind in shortened(self.before, self.after, hunk):
            if (start, end) not in covered:
                found.append(Removal(start, end, kind, "redact", hunk.first, put))
        return found

    def _explain(self, hunk: Hunk, is_redactor: bool) -> Iterator[Removal]:
        """The redactions in one of several changes that a hook made to a text."""
        start, end, first, last = hunk
        old, new = self.before[start:end], self.after[first:last]
        marks = [
            mark._replace(start=mark.start + first, end=mark.end + first)
            for mark in placeholders(new)
            if new[mark.start : mark.end] not in old
        ]
        if (filled := self._fill(hunk, marks)) is not None:
            yield from filled
            return
        known = self._known_in(start, end)
        gone = [match for match in known if not self._survives(match, hunk)]
        other_words = len(WORD.findall(old)) - sum(
            len(WORD.findall(self.before, match.start, match.end)) for match in known
        )
        # Among other new words, only a placeholder in capitals can be told from a remark.
        plain = (m for m in marks if m.strategy == "redact" and not _has_lower(self.after, m))
        mark = next((each for each in marks if each.certain), None) or next(plain, None)
        if mark and (named := self._names_gone(start, end)):
            yield from (Removal(*each, mark.label, mark.strategy, first) for each in named)
            yield from (Removal(*match, mark.strategy, first) for match in gone)
            return
        swaps = [] if marks else list(self._pseudonyms(hunk))
        other_words -= sum(len(WORD.findall(self.before, *each[:2])) for each in swaps)
        yield from swaps
        if other_words > _MOST_WORDS and not (mark and mark.certain):
            return
        if gone and (marks or other_words <= sum(map(self._words_that_go_with, gone))):
            strategy = marks[0].strategy if marks else "redact"
            yield from (Removal(*match, strategy, first, "" if marks else new) for match in gone)
        elif not (known or swaps) and other_words <= _MOST_WORDS and (core := _CORE.search(old)):
            if _is_reworded(core[0], PATTERN.sub("", new)):
                return
            span = (start + core.start(), start + core.end())
            if mark:
                yield Removal(*span, mark.label, mark.strategy, first)
            elif is_redactor:
                yield Removal(*span, "", "redact", first, new.strip())

    def _names_gone(self, start: int, end: int) -> list[tuple[int, int]]:
        """A model that masks a name may reword the text around it too."""
        names = names_in(self.before, start, end)
        return [name.span() for name in names if self._words_after.isdisjoint(name[0].split())]

    @cached_property
    def _words_after(self) -> set[str]:
        return set(WORD.findall(self.after))

    def _pseudonyms(self, hunk: Hunk) -> Iterator[Removal]:
        """The names that were swapped: the whole of a change, or items of a list."""
        olds = list(_LIST_ITEM.finditer(self.before, hunk.start, hunk.end))
        news = list(_LIST_ITEM.finditer(self.after, hunk.first, hunk.last))
        is_cut = hunk.end == len(self.before) and not WORD.search(self.after, hunk.first)
        if len(olds) != len(news) or is_cut:
            return
        for old, new in zip(olds, news, strict=True):
            core, put = _CORE.search(self.before, *old.span()), new[0].strip()
            if core and is_pseudonym(core[0], put, before(self.before, core.start())):
                yield Removal(*core.span(), "name", "redact", new.start(), put)

    def _words_that_go_with(self, match: Match) -> int:
        """A user name is deleted along with "C:\\Users", and a field's value with its name."""
        if match.type == "user_name":
            return 2
        label = _FIELD_NAME.search(before(self.before, match.start))
        return len(WORD.findall(label[0])) if label else 0

    def _survives(self, match: Match, hunk: Hunk) -> bool:
        """Whether a value was only moved, reformatted, corrected or cut short with the text."""
        value, new = self.before[match.start : match.end], self.after[hunk.first : hunk.last]
        is_cut = match.type != "api_key" and not WORD.search(self.before, hunk.end)
        if is_cut and (stump := new[: len(value) + 4].strip(" .…")) and value.startswith(stump):
            return True
        key = canonical(value, match.type)
        if any(fuzz.ratio(key, other) >= _CORRECTION for other in islice(self._keys(new), 8)):
            return True
        return key not in self._fewer

    @cached_property
    def _fewer(self) -> Counter[str]:
        """The detected values that stand less often in the text after."""
        return Counter(self._keys(self.before)) - Counter(self._keys(self.after))

    def _keys(self, text: str) -> Iterator[str]:
        return (canonical(text[start:end], kind) for start, end, kind in self.scanner.scan(text))


def _parted(text: str, start: int, end: int, count: int) -> list[tuple[int, int]]:
    """Share a stretch among placeholders in a row: by words, or where a number starts or ends."""
    gaps = [gap.start() for gap in re.compile(" ").finditer(text, start, end)]
    if len(gaps) != count - 1:
        gaps = [gap.start() for gap in _BETWEEN_TWO.finditer(text, start, end)][: count - 1]
    return list(pairwise([start, *gaps, end]))


def _has_lower(text: str, mark: Placeholder) -> bool:
    return any(map(str.islower, text[mark.start : mark.end]))


def _is_reworded(old: str, new: str) -> bool:
    """Whether the old words, perhaps corrected, still open or close the new ones."""
    old, new = old.lower(), new.lower().strip(" \n.,:!?")
    return max(fuzz.ratio(old, new[: len(old)]), fuzz.ratio(old, new[-len(old) :])) >= _CORRECTION


def _grouped(text: str, marks: list[Placeholder]) -> list[list[Placeholder]]:
    """Placeholders that only a space or a hyphen parts: no one can tell where one value ends."""
    groups: list[list[Placeholder]] = []
    for mark in marks:
        if groups and text[groups[-1][-1].end : mark.start] in ("", " ", "-", ".", ":", "@"):
            groups[-1].append(mark)
        else:
            groups.append([mark])
    return groups
