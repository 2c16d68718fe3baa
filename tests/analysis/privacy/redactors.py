"""Small redactors, and the ledger of a real agent that has them."""

from langchain.agents.middleware import before_model

from tests.support.played import play
from tracer.analysis.privacy.ledger import ledger
from tracer.analysis.privacy.masks import Masks

EMAIL = "al@corp.example"


def rewriting(change, name="scrub", hook=before_model, role="human", **options):
    """A node hook that passes the text of each message of one role through `change`."""

    @hook(name=name, **options)
    def rewrite(state, runtime):
        own = [each for each in state["messages"] if each.type == role]
        edited = [
            m.model_copy(update={"content": change(m.text)})
            for m in own
            if change(m.text) != m.text
        ]
        return {"messages": edited} if edited else None

    return rewrite


def replacing(old, new, **options):
    return rewriting(lambda text: text.replace(old, new), **options)


def rows(stack, *replies, **options):
    return ledger(play(stack, *replies, **options), Masks())


def echo(messages):
    return f"You said: {messages[-1].text}"
