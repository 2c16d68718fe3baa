"""Fuzzes `decode`, `ingest` or `import` with atheris. Other arguments go to libFuzzer:

python -m tests.store.fuzz ingest -max_total_time=600
"""

import os
import random
import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris
import django
from django.core.management import call_command


def main(target, *arguments):
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    with atheris.instrument_imports(include=["tracer.recording", "tracer.store"]):
        django.setup()
        from tests.store import hostile

    call_command("migrate", verbosity=0, skip_checks=True)
    sample = hostile.samples()["import" if target == "import" else "ingest"]
    corpus = Path(tempfile.mkdtemp(prefix="tracer-corpus-"))
    (corpus / "sample").write_bytes(sample)

    def mutate(data, most, seed):
        """Few changes of bytes leave a file valid JSON, so most changes are made to its values."""
        if target != "import" or seed % 4 == 0:
            return atheris.Mutate(data, most)
        try:
            return hostile.altered(data, random.Random(seed))[:most]
        except (ValueError, TypeError, IndexError):
            return sample

    check = hostile.decode if target == "decode" else partial(hostile.survive, target)
    options = [sys.argv[0], str(corpus), f"-max_len={2 * len(sample)}", *arguments]
    atheris.Setup(options, check, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
