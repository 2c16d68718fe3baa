"""Erases by value what belongs to no thread: saved stacks, and checks with the stack they try."""

from django.db import transaction

from tracer.runner import holdings, saved_stacks, sealed
from tracer.runner.bulk.models import Check
from tracer.runner.bulk.plans import Plan
from tracer.runner.models import StackVersion
from tracer.runner.orders import Stack
from tracer.store import dialect, erasure, holders
from tracer.store.access import log


def stacks_holding(value: str) -> list[Stack]:
    """The versions that would go. The latest takes all, so no name comes to mean an older one."""
    wanted, found = holders.Wanted(value), []
    for latest in saved_stacks.latest():
        versions = [each.stack for each in saved_stacks.versions(latest.stack.name)]
        holding = [each for each in versions if wanted.among(holdings.texts_of(each))]
        found += versions if latest.stack in holding else holding
    return found


def checks_holding(value: str) -> list[Check]:
    wanted, found = holders.Wanted(value), []
    for check in Check.objects.filter(subject=None).iterator():
        plan = sealed.load(None, check.plan, Plan)
        texts = [*plan.edit.add, plan.options.text or ""]
        if wanted.among(texts + (holdings.texts_of(plan.stack) if plan.stack else [])):
            found.append(check)
    return found


def erase(value: str, actor: str, reason: str) -> list[str]:
    """Returns the labels of the stacks. Call it before the threads go: a check makes more."""
    doomed = stacks_holding(value)
    reason = holders.Wanted(value).masks.text(erasure.without_value(reason, value))
    with transaction.atomic():
        for stack in doomed:
            StackVersion.objects.filter(name=stack.name, version=stack.version).delete()
            log.append(actor, "erase", f"stack {erasure.without_value(stack.label, value)}", reason)
        for check in checks_holding(value):
            log.append(actor, "erase", f"check {check.id}", reason)
            check.delete()
    dialect.scrub()
    return [stack.label for stack in doomed]
