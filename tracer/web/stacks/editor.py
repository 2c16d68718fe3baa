"""The stack editor's state. All of it is in the form, so any page can hold one.

A form lists its rows in `slot`, by key and in order. A row's fields are `KEY.name`, `KEY.offer`,
`KEY.on` and `KEY.arg.NAME`. `add` names an offer to append, and `configure` a row to open up.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from django.http import QueryDict
from msgspec.structs import replace

from tracer import limits
from tracer.analysis.wording import class_name
from tracer.errors import InvalidError, TooLargeError
from tracer.recording.agents import AgentCode, HookCode, MiddlewareCode
from tracer.runner import catalog, stacks
from tracer.runner.catalog import Offer
from tracer.runner.orders import Entry, Stack
from tracer.web.stacks.arguments import Argument, arguments_of

Recorded = Mapping[str, Mapping[str, Any]]
"""The arguments that the agent's own middleware were seen to have, by name."""


class Field(NamedTuple):
    id: str
    argument: Argument
    text: str
    error: str


@dataclass
class Slot:
    """One row: the agent's own middleware, or an offer with the texts typed for its arguments."""

    key: str
    name: str
    offer: Offer | None = None
    on: bool = True
    texts: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    code: MiddlewareCode | None = None
    maker: Offer | None = None
    """The offer that makes middleware like this one of the agent's own."""

    @property
    def fields(self) -> list[Field]:
        return [
            Field(
                f"{self.key}.arg.{a.name}",
                a,
                self.texts.get(a.name, ""),
                self.errors.get(a.name, ""),
            )
            for a in (arguments_of(self.offer) if self.offer else ())
        ]

    @property
    def error(self) -> str:
        """What is wrong with the row, apart from its fields."""
        shown = {each.argument.name for each in self.fields}
        return " ".join(text for name, text in self.errors.items() if name not in shown)

    @property
    def entry(self) -> Entry:
        if self.offer is None:
            return Entry(self.name)
        given = {f.argument.name: f.argument.read(f.text) for f in self.fields if f.text.strip()}
        return Entry(self.offer.name_with(given), self.offer.name, given)

    @property
    def described(self) -> MiddlewareCode:
        hooks = dict.fromkeys(self.offer.hooks if self.offer else (), HookCode())
        return self.code or MiddlewareCode(self.entry.name, hooks=hooks)


class Editor:
    def __init__(self, base: Stack, recorded: Recorded | None = None) -> None:
        """An editor of `base`. The agent's own middleware that it lacks are there, switched off."""
        self.agent = catalog.agent(base.agent)
        self.offers = {offer.name: offer for offer in catalog.offers(base.agent)}
        self.models = [each.name for each in catalog.models(base.agent) if not each.decides]
        self.model = base.model
        self.model_error = ""
        self.focus = ""
        """The key of the row that was just added."""
        self._base = base
        self._recorded = recorded or {}
        self.slots: list[Slot] = []
        for entry in base.entries:
            self._insert(len(self.slots), entry)
        place = 0
        for name in stacks.own(base.agent).names:
            own = [slot.name if slot.offer is None else None for slot in self.slots]
            if name in own:
                place = own.index(name)
            else:
                self._insert(place, Entry(name)).on = False
            place += 1

    def read(self, form: QueryDict) -> Self:
        """Take the state of a posted form, and do what it asks."""
        keys = list(dict.fromkeys(form.getlist("slot")))
        if len(keys) > 2 * limits.STACK_SIZE:
            raise TooLargeError(f"A stack holds {limits.STACK_SIZE} middleware at most.")
        self.model = form.get("model", "")
        self.slots = []
        for key in keys:
            slot = self._slot(key, form.get(f"{key}.name", ""), form.get(f"{key}.offer", ""))
            slot.on = f"{key}.on" in form
            slot.texts = {each.argument.name: form.get(each.id, "") for each in slot.fields}
            self.slots.append(slot)
        if (name := form.get("add", "")) in self.offers:
            self.focus = self._insert(len(self.slots), Entry(name, name)).key
        for place, slot in enumerate(list(self.slots)):
            if slot.key == form.get("configure") and slot.maker:
                slot.on = False
                self.focus = self._insert(place + 1, self._copy_of(slot.name, slot.maker)).key
        return self

    def checked(self) -> Stack | None:
        """The stack, or None once each fault has been put beside its field."""
        chosen = [slot for slot in self.slots if slot.on]
        stack = Stack(self.agent.name, tuple(slot.entry for slot in chosen), self.model)
        try:
            stack = stacks.checked(stack)
        except InvalidError as refusal:
            for path, problem in refusal.fields.items():
                if path == "model":
                    self.model_error = problem
                else:
                    place, _, argument = path.removeprefix("entries.").partition(".")
                    chosen[int(place)].errors[argument] = problem
            return None
        return self._base if stack.is_like(self._base) else stack

    @property
    def names(self) -> list[str]:
        return [slot.entry.name for slot in self.slots if slot.on]

    @property
    def own_names(self) -> list[str]:
        return [slot.name for slot in self.slots if slot.on and slot.code]

    @property
    def code(self) -> AgentCode:
        """The agent as it would be built, for the diagram."""
        stack = tuple(slot.described for slot in self.slots if slot.on)
        return replace(self.agent.code, stack=stack, model=self.model or self.agent.code.model)

    def _slot(self, key: str, name: str, offer: str) -> Slot:
        if offer:
            return Slot(key, offer, self.offers.get(offer) or Offer(offer, {}))
        code = self.agent.code.middleware(name)
        return Slot(
            key, name, code=code, maker=self._maker(code) if name in self._recorded else None
        )

    def _maker(self, code: MiddlewareCode | None) -> Offer | None:
        for offer in self.offers.values() if code else ():
            if code and (offer.name == class_name(code.type) or offer.instance_name == code.name):
                return offer if offer.schema.get("properties") else None
        return None

    def _insert(self, place: int, entry: Entry) -> Slot:
        taken = {slot.key for slot in self.slots}
        key = next(key for number in range(len(taken) + 1) if (key := f"s{number}") not in taken)
        slot = self._slot(key, entry.name, entry.offer)
        for _, argument, *_ in slot.fields:
            if argument.name in entry.arguments:
                slot.texts[argument.name] = argument.spell(entry.arguments[argument.name])
        self.slots.insert(place, slot)
        return slot

    def _copy_of(self, name: str, offer: Offer) -> Entry:
        """A catalogued middleware with those of the agent's own arguments that JSON can say."""
        seen = self._recorded[name]
        given = {
            each.name: value
            for each in arguments_of(offer)
            if (value := seen.get(each.name)) not in (None, each.schema.get("default"))
            and each.accepts(value)
        }
        return Entry(name, offer.name, given)
