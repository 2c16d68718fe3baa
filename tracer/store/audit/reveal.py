"""The one way to read a raw value: a permission, a reason, and a log entry written first."""

import re

from django.db import transaction

from tracer import limits
from tracer.analysis.privacy.masks import Masks, Secret
from tracer.analysis.privacy.spelling import displayable
from tracer.errors import InvalidError, NotFoundError
from tracer.store import masking
from tracer.store.access import log
from tracer.store.access.roles import Actor
from tracer.store.models import Thread


def reveal(thread: Thread, mask: str, reason: str, actor: Actor) -> str:
    actor.require("reveal")
    reason = " ".join(reason.split())
    if not 0 < len(reason) <= limits.NOTE_LENGTH:
        problem = f"Give a reason of 1 to {limits.NOTE_LENGTH:,} characters. It goes in the log."
        raise InvalidError.about("reason", problem)
    masks = masking.current(thread)
    secret = secret_behind(mask, masks)
    with transaction.atomic(durable=True):  # No later rollback can take the entry back.
        log.append(actor.name, "reveal", thread.id, masks.text(reason), {"value": secret.mask})
    return displayable(secret.value)


def secret_behind(mask: str, masks: Masks) -> Secret:
    """`mask` may be typed without its brackets, as "email 1" or "email-1"."""
    wanted = _words(mask)
    for secret in masks.secrets:
        if _words(secret.mask) == wanted:
            return secret
    raise NotFoundError("This thread has no value with that mask.")


def _words(mask: str) -> list[str]:
    return re.findall(r"\w+", mask.lower())
