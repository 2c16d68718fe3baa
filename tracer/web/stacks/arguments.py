"""A middleware's arguments as form fields, from their JSON Schema."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from tracer.analysis.wording import listed
from tracer.errors import RefusalError
from tracer.runner import checking
from tracer.runner.catalog import Offer, Schema

_NOUNS = {"string": "text", "integer": "a whole number", "number": "a number"}
_LONG_TEXT = 60


@dataclass(frozen=True)
class Argument:
    """One field. An empty one leaves the argument at its default."""

    name: str
    schema: Schema
    required: bool = False

    @property
    def forms(self) -> list[Schema]:
        """The alternatives that a person can type."""
        return [each for each in _alternatives(self.schema) if each.get("type") != "null"]

    @property
    def choices(self) -> list[str]:
        """Every value that it can take; none where they are not a fixed few."""
        values: list[Any] = []
        for form in self.forms:
            if form.get("type") == "boolean":
                values += [True, False]
            elif "enum" in form or "const" in form:
                values += form.get("enum") or ([form["const"]] if "const" in form else [])
            else:
                return []
        return [self.spell(value) for value in values]

    @property
    def widget(self) -> Literal["select", "line", "area"]:
        if self.choices:
            return "select"
        is_nested = any(_is_nested(form) for form in self.forms)
        return "area" if is_nested or len(self.default) > _LONG_TEXT else "line"

    @property
    def default(self) -> str:
        value = self.schema.get("default")
        return "" if value is None else self.spell(value)

    @property
    def hint(self) -> str:
        forms = list(dict.fromkeys(map(_described, self.forms)))[:2]
        is_evident = self.choices or forms in ([], ["text"])
        kinds = "" if is_evident else f"Give {', or '.join(forms)}."
        return " ".join(filter(None, [self.schema.get("description"), kinds]))

    def accepts(self, recorded: Any) -> bool:
        """Whether a recorded value is JSON, and fits."""
        try:
            return checking.fits(self.schema, recorded)
        except (TypeError, ValueError):
            return False

    def spell(self, value: Any) -> str:
        """The text that `read` turns back into the value."""
        if isinstance(value, str) and self._reads_as_itself(value):
            return value
        return json.dumps(value, ensure_ascii=False)

    def read(self, text: str) -> Any:
        """The first reading of the text that fits, or else the one whose fault is worth naming."""
        readings = list(self._readings(text.replace("\r\n", "\n")))
        return next((each for each in readings if checking.fits(self.schema, each)), readings[0])

    def _reads_as_itself(self, text: str) -> bool:
        return bool(text.strip()) and self.read(text) == text

    def _readings(self, text: str) -> Iterator[Any]:
        typed = text.strip()
        with suppress(RefusalError):
            is_literal = typed.lower() in ("true", "false", "null")
            value = checking.parsed(typed.lower() if is_literal else typed, self.name)
            # Quotes in a prompt belong to it. They are syntax only around what else is unsayable.
            if not (isinstance(value, str) and self._reads_as_itself(value)):
                yield value
        yield text if "\n" in typed or " " in typed else typed
        if not typed.startswith(("[", "{")):
            yield [part.strip() for part in typed.replace("\n", ",").split(",") if part.strip()]


def arguments_of(offer: Offer) -> list[Argument]:
    required = offer.schema.get("required", ())
    fields = offer.schema.get("properties", {})
    return [Argument(name, schema, name in required) for name, schema in fields.items()]


def _alternatives(schema: Schema) -> Iterator[Schema]:
    for each in schema.get("anyOf") or schema.get("oneOf") or ():
        yield from _alternatives(each)
    if not (schema.get("anyOf") or schema.get("oneOf")):
        yield schema


def _is_name_list(form: Schema) -> bool:
    items = form.get("items")
    return isinstance(items, dict) and all(f.get("type") == "string" for f in _alternatives(items))


def _is_nested(form: Schema) -> bool:
    return form.get("type") == "object" or ("items" in form and not _is_name_list(form))


def _described(form: Schema) -> str:
    if "enum" in form:
        return listed(map(str, form["enum"]), "or") or "a model (none is configured)"
    if _is_name_list(form):
        known = form["items"].get("enum")
        return f"any of {', '.join(known)}, with commas" if known else "names, with commas"
    if form.get("type") == "boolean":
        return "true or false"
    kind = form.get("type")
    return (isinstance(kind, str) and _NOUNS.get(kind)) or f"JSON like {json.dumps(_sample(form))}"


def _sample(schema: Any) -> Any:
    """A value of the schema's shape."""
    if not isinstance(schema, dict):
        return "…"
    form = next(_alternatives(schema))
    if form.get("enum") or "const" in form:
        return (form.get("enum") or [form["const"]])[0]
    if "prefixItems" in form:
        return [_sample(each) for each in form["prefixItems"]]
    if form.get("type") == "array":
        return [_sample(form.get("items"))]
    if fields := form.get("properties"):
        return {name: _sample(fields[name]) for name in form.get("required") or list(fields)[:1]}
    if form.get("type") == "object":
        return {"name": _sample(form.get("additionalProperties"))}
    return {"boolean": True, "integer": 10, "number": 0.5}.get(str(form.get("type")), "text")
