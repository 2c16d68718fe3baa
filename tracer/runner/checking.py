"""Checks the JSON that people send against a schema, before anything is queued."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import jsonschema_rs

from tracer import limits
from tracer.errors import InvalidError, TooLargeError
from tracer.runner.catalog import Offer, Schema, listed

Problems = dict[str, str]
"""What is wrong, by the name of the argument. The empty name is the value as a whole."""

_BUILTIN_PII = ("email", "credit_card", "ip", "mac_address", "url")


def parsed(text: str, what: str) -> Any:
    try:
        return bounded(json.loads(text), what)
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"{what} must be JSON: {error}") from None


def bounded(value: Any, what: str) -> Any:
    level = [value]
    for _ in range(limits.JSON_DEPTH):
        level = [inner for outer in level for inner in _inside(outer)]
    if level:
        raise TooLargeError(f"{what} may be nested {limits.JSON_DEPTH} levels deep at most.")
    return value


def fits(schema: Schema, value: Any) -> bool:
    return not problems(schema, value)


def problems(schema: Schema, value: Any) -> Problems:
    found: Problems = {}
    try:
        checker = jsonschema_rs.validator_for(
            schema, validate_formats=False, retriever=_no_fetching
        )
    except (ValueError, jsonschema_rs.ReferencingError):
        return found  # The code that declared this schema still checks the value.
    for error in checker.iter_errors(_encodable(value)):
        if error.instance_path:
            found.setdefault(str(error.instance_path[0]), f"{_explained(error)}.")
        elif isinstance(error.kind, jsonschema_rs.ValidationErrorKind.Required):
            found[error.kind.property] = "This is required."
        else:
            found.setdefault("", f"{_explained(error)}.")
    return found


def argument_problems(offer: Offer, arguments: dict[str, Any]) -> Problems:
    known = offer.schema.get("properties", {})
    unknown = f"There is no such argument. It takes: {listed(known)}."
    found = {name: unknown for name in arguments if name not in known}
    found |= problems(offer.schema, {name: arguments[name] for name in arguments if name in known})
    rule = _RULES.get(offer.name) if offer.builtin else None
    return found or dict(rule(arguments) if rule else ())


def _no_fetching(uri: str) -> NoReturn:
    raise ValueError("A schema may come from a recording, so nothing that it refers to is fetched.")


def _inside(value: Any) -> Any:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _encodable(value: Any) -> Any:
    """The validator reads UTF-8, which has no lone surrogates, and would take NaN for null."""
    text = json.dumps(value, ensure_ascii=False).encode(errors="replace")
    return json.loads(text, parse_constant=str)


def _explained(error: jsonschema_rs.ValidationError) -> str:
    branches = getattr(error.kind, "context", None)
    if not branches:
        return error.message
    # The deepest complaint is about the alternative that came nearest to fitting.
    firsts = [branch[0] for branch in branches if branch]
    return _explained(max(firsts, key=lambda each: len(each.instance_path), default=error))


# What LangChain's constructors require across arguments, which their signatures do not say.


def _pii(arguments: dict[str, Any]) -> Iterator[tuple[str, str]]:
    detector = arguments.get("detector")
    if detector is None and arguments["pii_type"] not in _BUILTIN_PII:
        yield "pii_type", f"Choose among {listed(_BUILTIN_PII)}, or give a detector."
    if re.search("[:|]", arguments["pii_type"]):
        yield "pii_type", "A name cannot hold a colon or a vertical bar."
    try:
        re.compile(detector or "")
    except (re.error, OverflowError, RecursionError) as error:
        yield "detector", f"This is not a regular expression: {error}."


def _some_limit(arguments: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if arguments.get("run_limit") is None and arguments.get("thread_limit") is None:
        yield "run_limit", "Give a limit for the run, for the thread or for both."


def _tool_limits(arguments: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield from _some_limit(arguments)
    for_run, for_thread = arguments.get("run_limit"), arguments.get("thread_limit")
    if for_run is not None and for_thread is not None and for_run > for_thread:
        yield "run_limit", "This cannot be more than thread_limit."


_RULES: dict[str, Callable[[dict[str, Any]], Iterator[tuple[str, str]]]] = {
    "PIIMiddleware": _pii,
    "ModelCallLimitMiddleware": _some_limit,
    "ToolCallLimitMiddleware": _tool_limits,
}
