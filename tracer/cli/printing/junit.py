"""A check as JUnit XML: one test case a thread."""

from collections import Counter
from typing import Any
from xml.etree import ElementTree

from tracer.cli.printing.terminal import line

_ELEMENTS = {"unchanged": "", "skipped": "skipped", "failed": "error", "cancelled": "error"}


def report(result: Any, name: str) -> bytes:
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name=_text(f"tracer check {name}"))
    counts: Counter[str] = Counter()
    for item in result["items"]:
        case = ElementTree.SubElement(suite, "testcase", classname=_text(name), name=item["thread"])
        if kind := _ELEMENTS.get(item["outcome"], "failure"):
            counts[kind] += 1
            message = _text(item["message"])
            fault = ElementTree.SubElement(case, kind, type=item["outcome"], message=message)
            fault.text = item["replay"] and f"tracer compare {item['thread']} {item['replay']}"
    suite.attrib |= {
        "tests": str(len(result["items"])),
        "failures": str(counts["failure"]),
        "errors": str(counts["error"]),
        "skipped": str(counts["skipped"]),
    }
    ElementTree.indent(suites)
    return bytes(ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True))


def _text(text: str) -> str:
    """XML has no way to write these two, nor the control characters that `line` spells out."""
    return line(text).replace("\ufffe", "\ufffd").replace("\uffff", "\ufffd")
