"""The workloads' agent, for Tracer's workers."""

from dataclasses import replace

import tracer
from benchmarks import workload


@tracer.agent("support")
def support() -> workload.Agent:
    return workload.build_agent(replace(workload.WORKLOADS["long"], checkpointed=False))
