"""Writes a stack as Python, to paste into an agent's code."""

from collections import defaultdict
from typing import Any

from tracer.runner import catalog, checking
from tracer.runner.orders import Entry, Stack


def as_python(stack: Stack) -> str:
    writer = _Writer(stack.agent)
    lines = [f"    {writer.entry(entry)}," for entry in stack.entries]
    body = ["middleware = [", *lines, "]"]
    if not all(entry.offer for entry in stack.entries):
        body.insert(0, "own = {each.name: each for each in middleware}  # The agent's list today.")
    if stack.model:
        body.insert(0, f"model = {writer.model(stack.model)}")
    imports = [
        f"from {module} import {', '.join(sorted(names))}"
        for module, names in sorted(writer.imports.items())
    ]
    return "\n".join([*imports, "", *body]).strip() + "\n"


class _Writer:
    def __init__(self, agent: str) -> None:
        self.offers = {each.name: each for each in catalog.offers(agent)}
        self.models = {each.name: each for each in catalog.models(agent)}
        self.imports: defaultdict[str, set[str]] = defaultdict(set)

    def entry(self, entry: Entry) -> str:
        if not entry.offer:
            return f"own[{entry.name!r}]"
        offer = self.offers.get(entry.offer) or catalog.Offer(entry.offer, {})
        return self._call(offer.factory or offer.name, entry.arguments, offer.schema)

    def model(self, name: str) -> str:
        known = self.models.get(name) or catalog.Model(name)
        if known.factory:
            return f"{self._imported(known.factory)}()"
        full = f"{known.provider}:{name}" if known.provider else name
        return f"{self._imported('langchain.chat_models.init_chat_model')}({full!r})"

    def _call(self, factory: str, arguments: dict[str, Any], schema: catalog.Schema) -> str:
        fields = schema.get("properties", {})
        rest = next((name for name in arguments if fields.get(name, {}).get("x-variadic")), None)
        by_place = list(fields)[: list(fields).index(rest) + 1] if rest else []
        parts = []
        for name in [*by_place, *(name for name in arguments if name not in by_place)]:
            field = fields.get(name, {})
            prefix = "*" if name == rest else "" if name in by_place else f"{name}="
            parts.append(prefix + self._value(arguments.get(name, field.get("default")), field))
        return f"{self._imported(factory)}({', '.join(parts)})"

    def _value(self, value: Any, schema: catalog.Schema) -> str:
        schema = next((one for one in schema.get("anyOf", ()) if checking.fits(one, value)), schema)
        if schema.get("format") in ("model", "decision-model"):
            return self.model(value)
        if schema.get("format") == "error-message":
            return f"lambda error, request: {value!r}"
        if isinstance(value, dict) and "x-class" in schema:
            return self._call(schema["x-class"], value, schema)
        if isinstance(value, dict):
            others = schema.get("additionalProperties")
            fields, others = schema.get("properties", {}), others if type(others) is dict else {}
            pairs = (
                f"{key!r}: {self._value(value[key], fields.get(key, others))}" for key in value
            )
            return "{" + ", ".join(pairs) + "}"
        if isinstance(value, list):
            items = [self._value(each, schema.get("items", {})) for each in value]
            return repr(tuple(value)) if "prefixItems" in schema else f"[{', '.join(items)}]"
        return repr(value)

    def _imported(self, path: str) -> str:
        module, _, name = path.rpartition(".")
        if module:
            self.imports[module].add(name)
        return name
