"""Precision and recall of the detectors on a labelled file. A value counts only if exact."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from tracer.analysis.privacy.detectors.scanner import Scanner

MARK = re.compile(r"⟦(\w+)\|(.*?)⟧")


def examples(name="labelled.txt"):
    lines = Path(__file__).with_name(name).read_text("utf-8").replace("¦", "")
    for line in lines.splitlines():
        if line and not line.startswith("# "):
            yield MARK.sub(r"\2", line), set(MARK.findall(line))


def score(name="labelled.txt"):
    """Counts of right, false and missed by type, and the mistakes."""
    counts, mistakes = defaultdict(Counter), []
    for text, wanted in examples(name):
        found = {(kind, text[start:end]) for start, end, kind in Scanner().scan(text)}
        outcomes = {"right": found & wanted, "false": found - wanted, "missed": wanted - found}
        for outcome, values in outcomes.items():
            for kind, value in values:
                counts[kind][outcome] += 1
                mistakes += [(outcome, kind, value)] if outcome != "right" else []
    return dict(counts) | {"all": sum(counts.values(), Counter())}, mistakes


def precision(count):
    return count["right"] / (count["right"] + count["false"])


def recall(count):
    return count["right"] / (count["right"] + count["missed"])


if __name__ == "__main__":
    counts, mistakes = score("unseen.txt")
    for kind, count in counts.items():
        values = count["right"] + count["missed"]
        print(f"| {kind} | {values} | {precision(count):.2f} | {recall(count):.2f} |")
    print(sum(not wanted for _, wanted in examples("unseen.txt")), "hard negatives")
    print(*mistakes, sep="\n")
