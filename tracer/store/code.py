"""Agents' descriptions, stored once however many threads refer to them."""

from collections.abc import Mapping

from tracer.recording import wire
from tracer.recording.agents import AgentCode
from tracer.recording.values import Digest
from tracer.store import keys
from tracer.store.cache import Lru
from tracer.store.models import Code
from tracer.store.sealing import seal, unseal

_remembered: Lru[Digest, AgentCode] = Lru(512)


def save(agents: Mapping[Digest, bytes]) -> None:
    if not agents:
        return
    named = {_name(digest): packed for digest, packed in agents.items()}
    known = set(Code.objects.filter(digest__in=named).values_list("digest", flat=True))
    new = [
        Code(digest=name, data=seal(None, packed))
        for name, packed in sorted(named.items())
        if name not in known and wire.read_agent(packed)
    ]
    Code.objects.bulk_create(new, ignore_conflicts=True)


def get(digest: Digest) -> AgentCode | None:
    if code := _remembered.get(digest):
        return code
    data = Code.objects.filter(digest=_name(digest)).values_list("data", flat=True).first()
    code = None if data is None else wire.read_agent(unseal(None, data))
    return code and _remembered.put(digest, code)


def _name(digest: Digest) -> str:
    return keys.keyed_hash(b"code", digest).hex()
