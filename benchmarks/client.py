"""Plays conversations under one tracer, and prints the CPU milliseconds that each took.

    echo WORKLOAD COUNT SEED | python -m benchmarks.client TRACER URL sync|async

It runs in the peers' environment too, so each tracer is imported only when it is chosen.
"""

import asyncio
import gc
import os
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import workload

WARM_UP = 3
FIGURE = "milliseconds"
"""Begins each answer, since the peers print too."""


class Setup(NamedTuple):
    flush: Callable[[], object] = lambda: None
    callbacks: Sequence[Any] = ()


def none(url: str) -> Setup:
    return Setup()


def tracer(url: str) -> Setup:
    import tracer

    tracer.init(url)
    return Setup(lambda: tracer.flush(patience=120))


def langsmith(url: str) -> Setup:
    os.environ.update(LANGSMITH_ENDPOINT=url, LANGSMITH_API_KEY="mock", LANGSMITH_TRACING="true")
    from langchain_core.tracers.langchain import get_client

    return Setup(get_client().flush)


def langfuse(url: str) -> Setup:
    from langfuse import Langfuse
    from langfuse.langchain import CallbackHandler

    # Its exporter drops a batch over 64 MiB, which the usual 512 spans of fat would make.
    client = Langfuse(public_key="pk-lf-mock", secret_key="sk-lf-mock", base_url=url, flush_at=64)
    return Setup(client.flush, [CallbackHandler()])


def mlflow(url: str) -> Setup:
    os.environ["MLFLOW_TRACKING_URI"] = url
    import mlflow
    import mlflow.langchain

    mlflow.set_experiment("Default")
    mlflow.langchain.autolog()
    return Setup(mlflow.flush_trace_async_logging)


def phoenix(url: str) -> Setup:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    return _open_inference(OTLPSpanExporter(f"{url}/v1/traces", max_request_size=2**31))


def otlp_files(folder: str) -> Setup:
    """Writes the requests that Phoenix's client would make, to post them later."""
    from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
    from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult

    class Files(SpanExporter):
        def export(self, spans: Any) -> Any:
            path = Path(folder, f"{time.time_ns()}-{len(spans)}")
            path.write_bytes(encode_spans(spans).SerializeToString())
            return SpanExportResult.SUCCESS

    return _open_inference(Files())


def _open_inference(exporter: Any) -> Setup:
    from openinference.instrumentation import TracerProvider  # No limit of 128 attributes.
    from openinference.instrumentation.langchain import LangChainInstrumentor
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(exporter, max_queue_size=100_000))
    LangChainInstrumentor().instrument(tracer_provider=provider)
    return Setup(lambda: provider.force_flush(120_000))


SETUPS = {f.__name__: f for f in (none, tracer, langsmith, langfuse, mlflow, phoenix, otlp_files)}


def main(name: str, url: str, way: str) -> None:
    setup = SETUPS[name](url)
    runner = asyncio.Runner() if way == "async" else None

    def play(kind: workload.Workload, seeds: range) -> float:
        agent = workload.build_agent(kind)
        conversations = [workload.prepare(kind, each) for each in seeds]
        gc.collect()
        began = time.process_time()
        for prompts in conversations:
            workload.run(agent, prompts, setup.callbacks, runner)
        setup.flush()
        return time.process_time() - began

    for turn, (shape, *numbers) in enumerate(map(str.split, sys.stdin)):
        count, first = map(int, numbers)
        if turn == 0:
            play(workload.WORKLOADS["short"], range(first - WARM_UP, first))
        seconds = play(workload.WORKLOADS[shape], range(first, first + count))
        print(FIGURE, seconds * 1000 / count, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
