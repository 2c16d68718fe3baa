import os
import subprocess
import sys

import pytest

from tests.support.server import ROOT


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TRACER_URL", "http://["),
        ("TRACER_PUBLIC_URL", "https://"),
        ("TRACER_OTLP_ENDPOINT", "http://localhost:port"),
        ("TRACER_RETENTION_DAYS", "99999999"),
        ("TRACER_KEY", "short"),
        ("TRACER_KEY_FILE", "."),
    ],
)
def test_a_value_that_cannot_be_used_stops_the_start_by_name(tmp_path, name, value):
    env = os.environ | {"TRACER_DATA": str(tmp_path), name: value}
    command = [sys.executable, ROOT / "manage.py", "prepare"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode
    assert done.stderr.startswith("Error: ")
    assert name in done.stderr
