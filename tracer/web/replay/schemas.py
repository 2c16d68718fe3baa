"""The JSON that asks for a replay."""

from typing import Annotated

from ninja import Field

from tracer import limits
from tracer.runner.orders import Mode, Options
from tracer.web.stacks.schemas import Names, StackEdit


class Replaying(StackEdit):
    """A stack's edit, and how the tape answers."""

    mode: Mode = "offline"
    from_run: Annotated[int, Field(ge=1, lt=2**31)] = 1
    tools: Names = Field([], description="The tools that may really run in a live replay.")
    reuse: Names = Field([], description="Middleware whose recorded effect is applied instead.")
    let_out: Names = Field([], description="Middleware that may use the network, though offline.")
    confirmed: bool = Field(
        False, description="A live model may be sent values that the original kept from it."
    )

    def options(self, text: str | None = None) -> Options:
        tools, reuse, let_out = map(tuple, (self.tools, self.reuse, self.let_out))
        return Options(self.mode, self.from_run, text, tools, reuse, let_out, self.confirmed)


class ReplayRequest(Replaying):
    text: Annotated[str, Field(max_length=limits.MESSAGE_LENGTH)] | None = Field(
        None, description="Replaces the user's message in that run."
    )
