"""The words in names and comments, in forms that can be compared and reused."""

import re
from functools import lru_cache

_WORD = re.compile(r"MixIn|[A-Z]{2,}s(?![a-z])|[A-Z]+(?![^\W\dA-Z_])|[A-Z]?[^\W\dA-Z_]+")
_WORD_BORDER = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z](?:[a-rt-z]|s[a-z]))")
_ENDINGS = ("ations", "ation", "ators", "ator", "ions", "ings", "ing", "ion", "ies", "ers", "er", "ed", "es", "s")
_UNCOUNTED = re.compile(r"(s|ing|ed|al|ic|ous|ive|ly|data|money|info|config|json|xml|html|io|ast)$")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


FILLERS = word_set("""
    about after all also an and any are as at be been before but by can could do does each either else for from get
    given has have here how if in instance into is it its just like make may maybe more must new no non none not of off
    on one only or other otherwise our out over return returns same see self should so some such than that the their
    them then there these they this those to true false up us use used uses using via was we were what when where
    whether which while will with within without would you your test tests
""")
"""Words that say nothing of a topic."""


def all_words(text: str) -> list[str]:
    """`HTTPHeaderDict` gives `http`, `header`, `dict`."""
    return [word.lower() for word in _WORD.findall(text)]


def words(text: str) -> list[str]:
    """The words that could name a topic."""
    return [word for word in all_words(text) if len(word) > 1 and word not in FILLERS]


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """What `parse`, `parser` and `parsing` have in common. It need not be a word."""
    for ending in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) > 2 and not word.endswith("ss"):
            word = word.removesuffix(ending)
            break
    if len(word) > 5:
        word = word.removesuffix("ate")
    if len(word) > 3 and (word[-1] in "ey" or word[-1] == word[-2]):
        word = word[:-1]
    return word


def stems(text: str) -> list[str]:
    """Each once, in order."""
    return list(dict.fromkeys(map(stem, words(text))))


def plural(word: str) -> str:
    if word.endswith(("ss", "x", "ch", "sh")):
        return word + "es"
    if _UNCOUNTED.search(word):
        return word
    return word[:-1] + "ies" if re.search(r"[^aeiou]y$", word) else word + "s"


def snake_case(name: str) -> str:
    """`_Base64HTTPCodec` gives `base64_http_codec`."""
    spaced = _WORD_BORDER.sub("_", name.replace("MixIn", "Mixin"))
    return "_".join(filter(None, spaced.lower().split("_")))
