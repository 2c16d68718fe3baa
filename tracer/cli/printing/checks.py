"""The result of replaying many threads."""

from collections.abc import Iterator
from typing import Any

from tracer.cli.printing.terminal import bold, dim, line, status, table

_THREADS_LISTED = 20


def check(result: Any) -> Iterator[str]:
    counts = [f"{count:,} {status(word)}" for word, count in result["counts"].items() if count]
    yield f"{bold('Passed' if result['passed'] else 'Not passed')}: {', '.join(counts)}"
    if causes := result["causes"]:
        rows = [
            [
                f"{c['count']:,}",
                status(c["outcome"]),
                line(c["middleware"] or ""),
                line(c["message"]),
            ]
            for c in causes
        ]
        yield from ("", *table(["threads", "outcome", "middleware", "for example"], rows))
    replayed = [item for item in result["items"] if item["replay"]]
    if differing := [item for item in replayed if item["outcome"] != "unchanged"]:
        yield ""
        for item in differing[:_THREADS_LISTED]:
            yield f"tracer compare {item['thread']} {item['replay']}  {dim('# ' + item['outcome'])}"
        if len(differing) > _THREADS_LISTED:
            yield dim(f"… and {len(differing) - _THREADS_LISTED:,} more")
    yield from ("", dim(line(result["url"])))
