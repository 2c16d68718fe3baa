import subprocess
import sys
from contextlib import suppress

import psutil

from tests.support.waiting import until

WORKER = """
import subprocess
from tracer.runner.worker.process import Process

def job(ask):
    program = subprocess.Popen(["sleep", "600"])
    print(program.pid, flush=True)
    program.wait()

with Process(job) as process:
    process.receive(600)
"""


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_program_that_a_tool_started_ends_when_its_worker_is_killed():
    with subprocess.Popen([sys.executable, "-c", WORKER], stdout=subprocess.PIPE) as worker:
        program = psutil.Process(int(worker.stdout.readline()))
        worker.kill()
    assert until(lambda: has_ended(program), "the program to end")
