import re

from tests.support.server import ROOT
from tracer import limits

PAGE = (ROOT / "docs" / "settings.md").read_text()


def test_every_variable_that_the_settings_read_is_documented():
    sources = (ROOT / "tracer" / "settings.py", ROOT / "docker-compose.yml")
    read = {name for file in sources for name in re.findall(r'["{](TRACER_\w+)', file.read_text())}
    assert "TRACER_KEY" in read
    assert {name for name in read if f"`{name}`" not in PAGE} == set()


def test_the_documented_limits_have_their_real_values():
    rows = re.findall(r"^\| `(\w+)` \| ([\d,]+)( MiB)? \|", PAGE, re.MULTILINE)
    stated = {name: int(n.replace(",", "")) * (limits.MIB if mib else 1) for name, n, mib in rows}
    assert "BODY_BYTES" in stated
    assert stated == {name: getattr(limits, name) for name in stated}
