"""Reads every page and API operation of a server, by its routes and then by their links."""

import html
import itertools
import re
from urllib.parse import urlsplit

from django.urls import get_resolver

LINK = re.compile(r'(?:href|src|hx-get)="([/?][^"#]*)')
PARAMETER = re.compile(r"<(?:\w+:)?(\w+)>")
MOST_OF_A_SHAPE = 12


def routes(patterns=None, prefix="/"):
    for each in patterns or get_resolver().url_patterns:
        if hasattr(each, "url_patterns"):
            yield from routes(each.url_patterns, prefix + str(each.pattern))
        else:
            yield prefix + str(each.pattern)


def addresses(choices):
    """Every route, with each choice for each parameter. A parameter without choices is an error."""
    for route in dict.fromkeys(routes()):
        for chosen in itertools.product(*(choices[name] for name in PARAMETER.findall(route))):
            yield PARAMETER.sub("{}", route).format(*chosen)


def crawl(client, first):
    """Yield each reply. Of links that differ only in ids and numbers, some are followed."""
    pending, seen, shapes = list(first), set(first), {}
    while pending:
        address = pending.pop()
        reply = client.get(address)
        yield reply
        for link in map(html.unescape, LINK.findall(reply.text)):
            link = urlsplit(address).path + link if link.startswith("?") else link
            if link not in seen and not link.startswith(("/static/", "//")):
                seen.add(link)
                path, _, query = link.partition("?")
                shape = re.sub(r"[\w-]{20,}", "", path), *sorted(re.findall(r"(\w+)=", query))[:2]
                shapes[shape] = shapes.get(shape, 0) + 1
                if shapes[shape] <= MOST_OF_A_SHAPE:
                    pending.append(link)
