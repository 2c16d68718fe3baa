"""The product's settings, on a data folder that lasts for one test run."""

import atexit
import os
import shutil
import tempfile

# Nothing from the developer's shell may point the tests at a real server, model or account.
for name in list(os.environ):
    if name.startswith(("TRACER_", "LANGSMITH_", "LANGCHAIN_", "OPENAI_", "OTEL_")):
        del os.environ[name]
os.environ["TRACER_DATA"] = tempfile.mkdtemp(prefix="tracer-tests-")
os.environ["TRACER_DATABASE_URL"] = os.environ.get("TEST_DATABASE_URL", "")


@atexit.register
def _remove_data(folder=os.environ["TRACER_DATA"], creator=os.getpid()):  # noqa: B008
    if os.getpid() == creator:
        shutil.rmtree(folder, ignore_errors=True)


from tracer.settings import *  # noqa: E402, F403
from tracer.settings import DATABASES, TRACER_DATA  # noqa: E402

# Servers that tests start choose their own database.
if not os.environ.pop("TRACER_DATABASE_URL"):
    # A file, so that threads lock as they do in use.
    DATABASES["default"]["TEST"] = {"NAME": str(TRACER_DATA / "test.sqlite3")}
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
