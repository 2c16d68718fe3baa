"""Tells a wrapper that asks again for an answer it dislikes from one that planned several calls.

Their calls look alike in a recording. Only the source shows whether one answer decides on the next.
"""

import ast
import re
from functools import lru_cache
from typing import Literal

from tracer.analysis.nesting import code_of
from tracer.recording.spans import Span

_NAMED_SO = re.compile(r"(?i)retr(?:y|ie[sr]\b)|re.?ask|re.?prompt|validat|repair")
_LOOPS = (ast.For, ast.AsyncFor, ast.While, ast.ListComp, ast.GeneratorExp)


def reasks(span: Span) -> bool:
    """Whether a wrap hook's repeats after a good answer were retries."""
    code = code_of(span)
    repeats = _repeats(code.source) if code else None
    if repeats == "if" and len({attempt.start.request for attempt in span.attempts}) == 1:
        return True  # With another request, one more call may be a step of reflection.
    return repeats == "until" or (repeats != "always" and bool(_NAMED_SO.search(span.name)))


@lru_cache(maxsize=256)
def _repeats(source: str) -> Literal["until", "if", "always"] | None:
    """How a hook comes to call its handler again. None where a helper or library does that."""
    try:
        nodes = ast.walk(ast.parse(source))
        hook = next(
            each for each in nodes if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)
        )
        handler = hook.args.args[-1].arg
    except (SyntaxError, ValueError, RecursionError, MemoryError, StopIteration, IndexError):
        return None

    def calls(node: ast.AST) -> list[ast.Call]:
        found = (each for each in ast.walk(node) if isinstance(each, ast.Call))
        return [
            each for each in found if isinstance(each.func, ast.Name) and each.func.id == handler
        ]

    if loops := [each for each in ast.walk(hook) if isinstance(each, _LOOPS) and calls(each)]:
        return "until" if any(map(_may_end_early, loops)) else "always"
    lines = sorted(each.lineno for each in calls(hook))
    if len(lines) < 2:
        return None
    forks = (
        each for each in ast.walk(hook) if isinstance(each, ast.If | ast.IfExp | ast.ExceptHandler)
    )
    return "if" if any(lines[0] <= each.lineno <= lines[-1] for each in forks) else "always"


def _may_end_early(loop: ast.AST) -> bool:
    if any(isinstance(each, ast.Return | ast.Break) for each in ast.walk(loop)):
        return True
    if not isinstance(loop, ast.While):
        return False
    # `while len(drafts) < 3` only counts.
    match loop.test:
        case ast.Compare(
            ast.Name() | ast.Call(ast.Name("len"), [ast.Name()]), [ast.Lt() | ast.LtE()]
        ):
            return False
    return True
