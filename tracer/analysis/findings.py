"""Findings: sentences about what went wrong in a run, with evidence and a fix."""

from collections.abc import Sequence

from tracer.analysis.checks import (
    changed_after_check,
    hook_never_called,
    interrupt_swallowed,
    jump_ignored,
    jump_loop,
    mutated_in_place,
    rejected_call_ran,
    reply_duplicated,
    retries_multiplied,
    slow_hook,
    streamed_before_review,
    tool_pair_broken,
    trim_ineffective,
)
from tracer.analysis.checks.contract import Check, Finding
from tracer.recording.runs import Recording

__all__ = ["CHECKS", "CODES", "Finding", "find"]

CHECKS: dict[str, Check] = {
    "rejected_call_ran": rejected_call_ran.check,
    "changed_after_check": changed_after_check.check,
    "interrupt_swallowed": interrupt_swallowed.check,
    "streamed_before_review": streamed_before_review.check,
    "tool_pair_broken": tool_pair_broken.check,
    "jump_ignored": jump_ignored.check,
    "jump_loop": jump_loop.check,
    "retries_multiplied": retries_multiplied.check,
    "trim_ineffective": trim_ineffective.check,
    "reply_duplicated": reply_duplicated.check,
    "mutated_in_place": mutated_in_place.check,
    "hook_never_called": hook_never_called.check,
    "slow_hook": slow_hook.check,
}
"""By code, the gravest first."""

CODES = ("redaction_leak", *CHECKS)
"""Every code. `redaction_leak` needs the thread's masks, so `privacy.leaks` finds it."""


def find(run: Recording, earlier: Sequence[Recording] = ()) -> list[Finding]:
    """`earlier` is the thread's runs before this one. It is read only after a pause or failure."""
    return [fault.finding(code) for code, check in CHECKS.items() for fault in check(run, earlier)]
