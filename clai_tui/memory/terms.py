"""The words by which text is found: folded, stemmed, and in pairs where a script has no spaces."""

import re
import unicodedata
from functools import cache, lru_cache

MOST_QUERY_TERMS = 48
_UNSPACED = "\u0e00-\u0eff\u3005\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
_TOKEN = f"([{_UNSPACED}]+)|((?:[^\\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)"
_PARTICLES = "什么|怎么|哪里|哪个|我们|[的是了吗呢在和我你请\u3041-\u309f]"
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})
_STOP = """
a about above after again all also am an and any are as at be because been before being between both but by
can could did do does doing done down during each ever for from further go had has have having he her here
hers herself him himself his how i if in into is it its itself just kind let likely many may me might more
most much must my myself no nor not now of off ok okay on once only or other our ours out over own please
same shall she should so some such than thank thanks that the their theirs them themselves then there these
they this those through to too under until up us very was we were what when where whether which while who
whom whose why will with would yes you your yours hi hello hey au aux avec ce dans de des du elle en est et
il je la le les nous ou par pas pour que quel quelle qui sur un une das dem den der ein eine ich ist mit
nicht und von wie wir wo zu como con cual del el es las los para por una
"""
_GENERIC = """
add agent answer anything ask call check create everything explain file find get give good happen help know
last like list look make need new note one put read recall remember remind reply run say see show something
summarise summarize summary take tell thing think time try two use want way work write
"""
_IRREGULAR = """
ate:eat became:become began:begin begun:begin bought:buy broke:break broken:break brought:bring built:build
came:come caught:catch children:child chose:choose chosen:choose drawn:draw drew:draw driven:drive
drove:drive eaten:eat fell:fall felt:feel flew:fly flown:fly forgot:forget forgotten:forget found:find
gave:give given:give gone:go got:get gotten:get grew:grow grown:grow heard:hear held:hold kept:keep
knew:know known:know led:lead lost:lose made:make meant:mean men:man met:meet paid:pay ran:run rode:ride
said:say sang:sing saw:see seen:see sent:send shot:shoot slept:sleep sold:sell spent:spend spoke:speak
spoken:speak stole:steal stolen:steal swam:swim taken:take taught:teach thought:think threw:throw told:tell
took:take went:go women:woman won:win wore:wear written:write wrote:write
"""


def terms_of(text: str) -> list[str]:
    found: list[str] = []
    # Not `findall`, which would keep other threads waiting for the length of a large note.
    for unspaced, word in map(re.Match.groups, re.finditer(_TOKEN, _folded(text))):
        if unspaced:
            found += [*unspaced, *_pairs(unspaced)]
        elif word not in _stop_words():
            found.append(_stem(word))
    return found


def query_terms(text: str) -> dict[str, float]:
    """Each term, and how much finding it says about the topic: 1 for an ordinary word."""
    weights: dict[str, float] = {}
    for unspaced, word in re.findall(_TOKEN, _folded(text)):
        if unspaced:
            for piece in [piece for piece in re.split(_PARTICLES, unspaced) if piece] or [unspaced]:
                weights |= dict.fromkeys(_pairs(piece), 1.0) or {piece: 0.5}
        elif word not in _stop_words():
            term = _stem(word)
            is_generic = term in _generic_terms() or len(term) == 1 or (term.isdigit() and len(term) < 3)
            weights[term] = 0.25 if is_generic else 1.0
    return weights


def _folded(text: str) -> str:
    if not text.isascii():
        bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text).casefold())
        text = unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)
    return re.sub(r"\b(?:[a-z]{2,6}n't)|'(?:s|re|ve|ll|d|m)\b", "", text.lower())


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run) - 1)]


def _stem(word: str) -> str:
    """Numbers and ids have no endings, and are too many to remember."""
    return _english_stem(word) if word.isalpha() else word[:64]


@lru_cache(maxsize=8192)
def _english_stem(word: str) -> str:
    from Stemmer import Stemmer  # type: ignore[import-not-found]

    # A stemmer must not be shared between threads, and costs little to make.
    return str(Stemmer("english", maxCacheSize=0).stemWord(_base_forms().get(word, word[:64])))


@cache
def _stop_words() -> frozenset[str]:
    return frozenset(_STOP.split())


@cache
def _generic_terms() -> frozenset[str]:
    return frozenset(map(_stem, _GENERIC.split()))


@cache
def _base_forms() -> dict[str, str]:
    return dict(pair.split(":") for pair in _IRREGULAR.split())
