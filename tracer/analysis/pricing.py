"""What a model call costs, in US dollars, by the list prices that genai-prices bundles."""

from functools import lru_cache

from tracer.recording.spans import Span

_NEVER_BILLED = frozenset({"scripted", "ollama", "llamacpp"})


def cost(span: Span) -> float | None:
    """None where the call reported no usage or its model has no known price."""
    if span.end is None or (usage := span.end.usage) is None:
        return None
    priced = _priced(span.start.provider, span.end.model, span.start.model or span.name)
    if priced is None:
        return None
    import genai_prices

    tokens = genai_prices.Usage(
        input_tokens=max(usage.input, usage.cache_read + usage.cache_write),
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
    )
    provider, model = priced
    return float(genai_prices.calc_price(tokens, model, provider_id=provider).total_price)


@lru_cache(maxsize=1024)
def _priced(provider: str, answered: str, requested: str) -> tuple[str | None, str] | None:
    """The provider and model name that the price list knows this model by."""
    if provider in _NEVER_BILLED:
        return None
    import genai_prices  # Its tables take most of a second to load.

    # A gateway that speaks OpenAI's protocol reports that provider for anyone's model.
    for seller in (provider or None, None):
        for name in filter(None, (answered, requested)):
            model = name if seller else name.rpartition("/")[2]
            try:
                genai_prices.calc_price(genai_prices.Usage(), model, provider_id=seller)
            except LookupError:
                continue
            return seller, model
    return None
