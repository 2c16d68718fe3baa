import html
import json

import pytest
from django.utils.html import strip_tags

from tracer.errors import NotFoundError
from tracer.recording.values import WITHHELD, Instance, Message
from tracer.web.rendering import handles, messages
from tracer.web.rendering.values import excerpt, spell


def spelled(value, indent=None):
    return "".join(text for _, text in spell(value, indent))


def test_plain_values_are_spelled_as_json_is():
    value = {"a": [1, 2.5, None, True, {}], "电话": {"b": [], "c": 'say "hi"\n'}}
    assert spelled(value, "\n") == json.dumps(value, indent=2, ensure_ascii=False)
    assert spelled(value) == json.dumps(value, ensure_ascii=False)


def test_what_json_lacks_keeps_its_exact_form():
    value = {2**64 + 1: float("nan"), (1, 2): b"\0", "p": Instance("shop.Order", {"n": WITHHELD})}
    assert spelled(value) == (
        "{18446744073709551617: NaN, [1, 2]: b'\\x00', "
        '"p": Order {"n": [withheld by a TracePolicy]}}'
    )
    assert spelled(1 << 20_000).startswith("0x1000")


@pytest.mark.parametrize("length", [1, 7, 64, 10_000])
def test_stretches_of_a_value_join_up_to_the_whole(length):
    value = {"items": [{"n": n, "text": "<a> & b" * n} for n in range(6)]}
    shown, start = "", 0
    while start is not None:
        part, start = excerpt(spell(value), length, start)
        shown += html.unescape(strip_tags(part))
    assert shown == spelled(value, "\n")


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image", "base64": "QUJD", "mime_type": "image/png"},
        {"type": "image", "source_type": "base64", "data": "QUJD", "mime_type": "IMAGE/PNG"},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD"}},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,QUJD"}},
        {"type": "input_image", "image_url": "data:image/png;base64,QUJD"},
    ],
)
def test_a_picture_is_found_in_each_providers_form(block):
    assert messages.picture_of(block) == ("image/png", "QUJD")


@pytest.mark.parametrize("address", ["https://a.example/p.png", "data:image/svg+xml;base64,QUJD"])
def test_a_remote_or_scriptable_picture_is_shown_as_a_block_of_data(address):
    message = Message("human", [{"type": "image_url", "image_url": {"url": address}}])
    assert [block.kind for block in messages.blocks(message, as_markdown=False)] == ["other"]


def test_a_handle_hides_its_digest_and_opens_only_in_its_own_run():
    digest = bytes(range(16))
    handle = handles.address("a" * 32, digest).rpartition("/")[2]
    assert digest.hex() not in handle
    assert handles.digest_of("a" * 32, handle) == digest
    for run, tried in (("b" * 32, handle), ("a" * 32, digest.hex()), ("a" * 32, "zz")):
        with pytest.raises(NotFoundError):
            handles.digest_of(run, tried)


def test_a_tools_json_is_indented_with_its_digits_as_they_were():
    result = '{"id":18446744073709551617,"price":1.10,"note":"' + "x" * 40 + '"}'
    for words, shown in ((result, '\n  "price": 1.10,\n'), (result[:-1], ',"price":1.10,')):
        [block] = messages.blocks(Message("tool", words), as_markdown=False)
        assert shown in html.unescape(block.html)
        assert "18446744073709551617" in block.html
