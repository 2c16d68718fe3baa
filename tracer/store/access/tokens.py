"""API tokens. Each is shown once, and only its hash is kept."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import constant_time_compare, salted_hmac

from tracer.errors import NotFoundError
from tracer.store.access import log
from tracer.store.access.credentials import digest_of, parse_name
from tracer.store.access.models import Token
from tracer.store.access.roles import NOBODY, Actor, Role, parse_role

PREFIX = "tracer_"
WORKER = Actor("worker", Role.INGEST)
_USE_PRECISION = timedelta(minutes=1)


@transaction.atomic
def create(name: str, role: str, *, by: str) -> tuple[Token, str]:
    """Return the new token's row and its secret."""
    secret = PREFIX + secrets.token_hex(32)
    token = Token.objects.create(
        name=parse_name(name), role=parse_role(role), digest=digest_of(secret), hint=secret[-4:]
    )
    log.append(by, "token created", token.name, details={"role": token.role})
    return token, secret


def everything() -> list[Token]:
    return list(Token.objects.order_by("-pk"))


@transaction.atomic
def revoke(token_id: int, *, by: str) -> Token:
    token = Token.objects.filter(pk=token_id).first()
    if token is None:
        raise NotFoundError(f"There is no token {token_id}.")
    log.append(by, "token revoked", token.name, details={"role": token.role})
    token.delete()
    return token


def worker_token() -> str:
    """The token that workers record with. It follows from the secret key, which they share."""
    return PREFIX + salted_hmac("tracer.worker", "token", algorithm="sha256").hexdigest()


def identify(secret: str) -> Actor:
    if constant_time_compare(secret, worker_token()):
        return WORKER
    token = Token.objects.filter(digest=digest_of(secret)).first()
    if token is None:
        return NOBODY
    now = timezone.now()
    if token.used is None or now - token.used > _USE_PRECISION:
        Token.objects.filter(pk=token.pk).update(used=now)
    return token.actor
