"""Tells a person's name that gave way to a stand-in from a word that was corrected.

No list of names is complete, so this is asked only about text that a hook has replaced.
"""

import re
from collections.abc import Iterator

from rapidfuzz import fuzz

from tracer.analysis.privacy.detectors.match import CJK, before
from tracer.analysis.privacy.placeholders import PERSONAL

PARTICLES = ("van", "von", "de", "der", "den", "da", "di", "del", "la", "bin")
_CAPITALISED = r"[A-ZÀ-ÞĀ-ſА-Я](?:[^\W\d_A-Z]|['’-]?[A-Z](?=[a-z])){1,30}+"
_PARTICLE = rf"[A-Z]\. |(?:{'|'.join(PARTICLES)}) "
_NAME = re.compile(rf"{_CAPITALISED}(?: (?:{_PARTICLE})?{_CAPITALISED}){{0,3}}")
_CHINESE_NAME = re.compile(
    "[王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董袁潘蒋蔡余杜叶程苏魏吕丁沈姚卢姜崔钱]"
    f"[{CJK}]{{1,2}}"
)
_GIVEN = re.compile(
    r"(?:Adam|Ahmed|Alex\w*|Ali|Alice|Amy|Ana|Andrew|Ann[ae]?|Ben|Bob|Carlos|Carol|Charl\w+|Chris"
    r"|Dana|Daniel|Dav(?:e|id)|Elena|Eli[sz]abeth|Emily|Emma|Eve|Fatima|Frank|George|Grace"
    r"|Han[ns]a?h?|Ivan|Jack|James|Jamie|Jane|Jennifer|Jessica|Joe|John|Jordan|Jos[eé]|Juan|Julia"
    r"|Karen|Kim|Laura|Linda|Lisa|Luis|Mar(?:ia|ie|k|y)|Max|Michael|Mike|Morgan|Olivia|Omar|Pat"
    r"|Paul|Peter|Priya|Raj|Riley|Robert|Robin|Sam|Sarah?|So(?:f|ph)ia|Susan|Taylor|Thomas|Tom|Wei"
    r"|William) "
)
_INTRODUCTION = re.compile(
    r"(?:(?i:\b(?:my|his|her|first|last|full)[ _]name(?: is)?|\bi am|\bi['’]m|\bdear"
    r"|\b(?:mrs?|ms|dr|patient|customer|employee))[\W_]{1,4}(?:[A-Z]\w+ )?"
    r"|(?:我叫|姓名|名字)[\W是叫]{0,4})\Z"
)
_STAND_IN = re.compile(
    rf"(?i)\W*(?:(?:the |an? )?(?:{PERSONAL})(?:[ _#:-]?(?:[a-z]|[a-z]{{0,8}}\d\w*))?"
    r"|some(?:one|body)|(?:john|jane) (?:doe|roe)|张三|李四|王五)\W*"
)
_TOKEN = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=-]{12,}")
_RESPELLED = 60
"""A name that is this similar to the one it replaces, in percent, is the same name."""


def is_pseudonym(old: str, new: str, lead: str) -> bool:
    """Whether `new` hides the name `old`, which follows the text `lead`."""
    is_chinese = bool(_CHINESE_NAME.fullmatch(old))
    if not (is_chinese or _NAME.fullmatch(old)) or _STAND_IN.fullmatch(old):
        return False
    if fuzz.ratio(old.lower(), new.lower()) >= _RESPELLED or old.lower() in new.lower():
        return False
    if _STAND_IN.fullmatch(new) or _INTRODUCTION.search(lead):
        return True
    if is_chinese:
        is_initials = re.fullmatch(rf"(?:[A-Za-z]\.? ?){{{len(old)}}}", new)
        return bool(is_initials or _CHINESE_NAME.fullmatch(new))
    is_full_name = " " in old and bool(_TOKEN.fullmatch(new) or _GIVEN.match(new))
    return is_full_name or bool(_GIVEN.match(old))


def names_in(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """The capitalised words in a stretch of text that are a full name, or introduced as a name."""
    for name in _NAME.finditer(text, start, end):
        if " " in name[0] or _INTRODUCTION.search(before(text, name.start())):
            yield name
