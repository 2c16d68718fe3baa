"""Records model calls below every middleware, where calls made inside hooks pass too."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from copy import copy
from typing import Any

from langchain_core.decisions.base import BaseDecisionModel
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk
from langchain_core.messages.ai import add_ai_message_chunks
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tracers.event_stream import _AstreamEventsCallbackHandler
from langgraph.pregel._messages import StreamMessagesHandler

from tracer.capture.calls import CallSpan, acall, call, decision_span, model_span
from tracer.capture.langchain_private.patching import around


def install() -> None:
    around(BaseChatModel, "_generate_with_cache", _generate)
    around(BaseChatModel, "_agenerate_with_cache", _agenerate)
    around(BaseChatModel, "stream", _stream)
    around(BaseChatModel, "astream", _astream)
    around(BaseDecisionModel, "_classify_and_record", _classify)
    around(BaseDecisionModel, "_aclassify_and_record", _aclassify)


def _generate(
    real: Any, model: Any, messages: Any, stop: Any = None, run_manager: Any = None, **bound: Any
) -> Any:
    span = model_span(model, lambda: messages, {**bound, "stop": stop})
    if span is None:
        return real(model, messages, stop, run_manager, **bound)
    with span:
        _watch_tokens(span, run_manager)
        result = _result(span.replayed()) or real(model, messages, stop, run_manager, **bound)
        span.result = [generation.message for generation in result.generations]
    return result


async def _agenerate(
    real: Any, model: Any, messages: Any, stop: Any = None, run_manager: Any = None, **bound: Any
) -> Any:
    span = model_span(model, lambda: messages, {**bound, "stop": stop})
    if span is None:
        return await real(model, messages, stop, run_manager, **bound)
    with span:
        _watch_tokens(span, run_manager)
        result = _result(await span.areplayed())
        result = result or await real(model, messages, stop, run_manager, **bound)
        span.result = [generation.message for generation in result.generations]
    return result


def _result(produce: Callable[[], Any] | None) -> ChatResult | None:
    return ChatResult(generations=[ChatGeneration(message=produce())]) if produce else None


def _watch_tokens(span: CallSpan, manager: Any) -> None:
    if not manager:
        return
    span.streamed = any(
        isinstance(handler, _AstreamEventsCallbackHandler)
        or (isinstance(handler, StreamMessagesHandler) and manager.run_id in handler.metadata)
        for handler in manager.handlers
    )
    if span.shows_tokens:
        announce = copy(manager).on_llm_new_token  # The manager's own would make a cycle.

        def on_llm_new_token(token: Any, **details: Any) -> Any:
            span.token(token)
            return announce(token, **details)

        manager.on_llm_new_token = on_llm_new_token


def _stream(real: Any, model: Any, input: Any, config: Any = None, **bound: Any) -> Iterator[Any]:
    span = _stream_span(model, input, bound, asynchronous=False)
    if span is None:
        yield from real(model, input, config, **bound)
        return
    with _streaming(span) as chunks:
        for chunk in _chunks(span.replayed()) or real(model, input, config, **bound):
            chunks.append(chunk)
            yield chunk


async def _astream(
    real: Any, model: Any, input: Any, config: Any = None, **bound: Any
) -> AsyncIterator[Any]:
    span = _stream_span(model, input, bound, asynchronous=True)
    if span is None:
        async with aclosing(real(model, input, config, **bound)) as stream:
            async for chunk in stream:
                yield chunk
        return
    with _streaming(span) as chunks:
        chunks += _chunks(await span.areplayed())
        if chunks:
            yield chunks[0]
            return
        async with aclosing(real(model, input, config, **bound)) as stream:
            async for chunk in stream:
                chunks.append(chunk)
                yield chunk


def _stream_span(model: Any, input: Any, bound: Any, asynchronous: bool) -> CallSpan | None:
    """None also where the model cannot stream: it then invokes itself, which is recorded."""
    if not model._should_stream(async_api=asynchronous, **{**bound, "stream": True}):
        return None
    return model_span(model, lambda: model._convert_input(input).to_messages(), bound)


@contextmanager
def _streaming(span: CallSpan) -> Iterator[list[Any]]:
    """The span is never the current place: between chunks, the caller's own code runs."""
    chunks: list[Any] = []
    error = None
    span.open()
    try:
        yield chunks
    except GeneratorExit:  # The caller has read all that it wants.
        raise
    except BaseException as raised:
        error = raised
        raise
    finally:
        with suppress(Exception):
            span.result = [add_ai_message_chunks(*chunks)]
        span.close(error)


def _chunks(produce: Callable[[], Any] | None) -> list[AIMessageChunk]:
    if produce is None:
        return []
    fields = {name: value for name, value in vars(produce()).items() if name != "type"}
    return [AIMessageChunk(**fields, chunk_position="last")]


def _classify(real: Any, model: Any, request: Any) -> Any:
    return call(decision_span(model, request), lambda: real(model, request))


async def _aclassify(real: Any, model: Any, request: Any) -> Any:
    return await acall(decision_span(model, request), lambda: real(model, request))
