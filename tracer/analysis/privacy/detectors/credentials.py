"""API keys, tokens and passwords: known by their issuer's prefix, or by the label before them."""

import re
from collections.abc import Iterator
from itertools import chain

from ahocorasick_rs import AhoCorasick

from tracer.analysis.privacy.detectors.match import Detector, Match, any_of, before

_ISSUED = {
    ("sk-", "pk-lf-", "xai-", "pplx-", "tvly-", "glpat-"): r"(?=[\w-]{0,200}[0-9A-Z])[\w-]{16,}",
    ("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"): r"\w{10,}",
    ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "lsv2_", "ls__"): r"\w{20,}",
    ("hf_", "gsk_", "r8_", "npm_", "shpat_", "dop_v1_"): r"[A-Za-z0-9]{30,}",
    ("xoxb-", "xoxp-", "xoxa-", "xoxs-", "xapp-"): r"[\w-]{10,}",
    ("AKIA", "ASIA"): r"[A-Z0-9]{16}(?![A-Za-z0-9])",
    ("LTAI",): r"[A-Za-z0-9]{12,}",
    ("AIza", "ya29.", "pypi-AgE"): r"[\w-]{30,}",
    ("SG.",): r"[\w-]{20,24}\.[\w-]{39,}",
    ("eyJ",): r"[\w-]{8,2000}+\.[\w-]{8,}+\.[\w-]*",
    (
        "-----BEGIN ",
    ): r"[A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----[\w\s+/=\\]*+(?:-----END[A-Z ]+-----)?",
}
_RESTS = [re.compile(rest, re.ASCII) for prefixes, rest in _ISSUED.items() for _ in prefixes]
_PREFIXES = AhoCorasick([prefix for prefixes in _ISSUED for prefix in prefixes])

_KEY_LABELS = ["api_key", "api-key", "api key", "apikey", "access_key", "secret", "token", "密钥"]
_PASSWORD_LABELS = ["password", "passwd", "passphrase", "密码"]
_SCHEMES = ["bearer ", "basic "]
_LABELS = [*_KEY_LABELS, *_PASSWORD_LABELS, *_SCHEMES]
_SPELLED_LABELS = [
    (label, spell(label)) for label in _LABELS for spell in (str, str.title, str.upper)
]
_SPELLED_LABELS += [("api key", "API key"), ("api key", "API Key"), ("apikey", "apiKey")]
_LABEL_FINDER = AhoCorasick([spelling for _, spelling in _SPELLED_LABELS])
_ASSIGNED = r"""(?i:[_ -]?key)?\\?["']?(?: {0,2}[:=] {0,2}| is:? |[是为]:? ?)\\?["'`]?"""
_KEY = r"([\w+/=~-][\w.+/=~-]{10,4000}[\w+/=~-])(?![\w(])"
_AFTER_KEY_LABEL = re.compile(_ASSIGNED + _KEY, re.ASCII)
_AFTER_SCHEME = re.compile(_KEY, re.ASCII)
_AFTER_PASSWORD_LABEL = re.compile(
    _ASSIGNED + r"""((?:(?![,;"'`\\()<>\[\]{}])[!-~]){6,128}+)(?![(\[])"""
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,128}+:(?![*$<{\[‹])([^\s/@]{3,256}+)@")
_CURSOR = re.compile(r"(?i)(?:page|next|continuation|sync)[_ -]?\Z")
_NAME_IN_CODE = re.compile(r"[$%*].*|[A-Za-z_.-]+|[A-Z_]+\d?")


def _issued_keys(text: str) -> Iterator[Match]:
    reached = 0
    for which, start, end in _PREFIXES.find_matches_as_indexes(text):
        if start < reached or (start and re.match(r"[A-Za-z0-9]", text[start - 1])):
            continue
        if rest := _RESTS[which].match(text, end):
            reached = rest.end()
            yield Match(start, reached, "api_key")


def _labelled_secrets(text: str) -> Iterator[Match]:
    reached = 0
    for which, start, end in _LABEL_FINDER.find_matches_as_indexes(text):
        label = _SPELLED_LABELS[which][0]
        if label in _PASSWORD_LABELS:
            kind, pattern = "password", _AFTER_PASSWORD_LABEL
        else:
            kind, pattern = "api_key", _AFTER_SCHEME if label in _SCHEMES else _AFTER_KEY_LABEL
        is_cursor = _CURSOR.search(before(text, start, 16))
        if start >= reached and not is_cursor and (found := pattern.match(text, end)):
            value, reached = found[1].rstrip(".?"), found.end()
            if value and not _NAME_IN_CODE.fullmatch(value):
                yield Match(found.start(1), found.start(1) + len(value), kind)


def _url_passwords(text: str) -> Iterator[Match]:
    for found in _URL_PASSWORD.finditer(text):
        if found[1].lower() not in ("pass", "password", "postgres", "secret"):
            yield Match(*found.span(1), "password")


ISSUED_KEYS = Detector(_issued_keys, any_of(chain(*_ISSUED)))
LABELLED_SECRETS = Detector(
    _labelled_secrets, f"(?i:{any_of(_SCHEMES)})|(?i:{any_of(_LABELS)}){_ASSIGNED}"
)
URL_PASSWORDS = Detector(_url_passwords, "://")
