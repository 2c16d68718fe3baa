"""Source code, coloured and numbered."""

from django.utils.html import format_html_join
from django.utils.safestring import SafeString
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

_lexer = PythonLexer(stripnl=False)
_formatter: "HtmlFormatter[str]" = HtmlFormatter(nowrap=True)


def python(source: str, first_line: int = 0) -> SafeString:
    """The lines of `source`, with numbers where the first one's is known."""
    coloured = highlight(source, _lexer, _formatter).rstrip("\n")
    lines = enumerate(map(SafeString, coloured.split("\n")), first_line)
    numbered = '<span class="line" data-line="{0}">{1}</span>'
    return format_html_join("", numbered if first_line else '<span class="line">{1}</span>', lines)
