"""Splits names and comments into words, in forms that can be compared and reused."""

import re
from functools import lru_cache

_LOWER = r"[^\W\dA-Z_]"
_WORD = re.compile(
    rf"""MixIn
    | [A-Z]{{2,}} (?: s | v\d+ ) (?![a-z])          # URLs, IPv4
    | (?<![A-Z]) [A-Z]{{2}} [a-z]{{2,}} \d*         # ETag, OAuth2
    | [A-Z]+ (?!{_LOWER}) \d*                       # HTTP, MD5
    | [A-Z]? {_LOWER} [^\WA-Z_]*                    # Header, conv2d
    | \d [^\WA-Z_]*""",
    re.VERBOSE,
)
_VERSION = re.compile(r"(?<=^..)v\d+$|(?<=..)\d.*")
_ENDINGS = ("ations", "ation", "ators", "ator", "ions", "ings", "ing", "ion", "ies", "ers", "er", "ed", "es", "s")
_UNCOUNTED = re.compile(r"(s|ing|ed|al|ic|ous|ive|ly|data|money|info|config|json|xml|html|io|ast|\d)$")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


FILLERS = word_set("""
    about after all also an and any are as at be been before but by can could do does each either else for from get
    given has have here how if in instance into is it its just like make may maybe more must new no non none not of
    on one only or other otherwise our over return returns same see self should so some such than that the their
    them then there these they this those to true false us use used uses using via was we were what when where
    whether which while will with within without would you your test tests
""")
"""Words that say nothing of a topic."""


def all_words(text: str) -> list[str]:
    """Splits `_Base64HTTPCodec` into `base64`, `http`, `codec`."""
    return [word.lower() for word in _WORD.findall(text)]


def words(text: str) -> list[str]:
    """Finds the words that could name a topic."""
    return [word for word in all_words(text) if word[:2].isalpha() and len(word) > 1 and word not in FILLERS]


def unnumbered(word: str) -> str:
    """Cuts `conv2d` to `conv`, and `ipv4` to `ip`."""
    return _VERSION.sub("", word)


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """Finds what `parse`, `parser` and `parsing` have in common. It need not be a word."""
    word = unnumbered(word)
    for ending in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) > 2 and not word.endswith("ss"):
            word = word.removesuffix(ending)
            break
    if len(word) > 5:
        word = word.removesuffix("ate")
    if len(word) > 3 and (word[-1] in "ey" or word[-1] == word[-2]):
        word = word[:-1]
    return word


@lru_cache(maxsize=1 << 16)
def stems(text: str) -> tuple[str, ...]:
    """Finds the stems of a text's words, each once, in order."""
    return tuple(dict.fromkeys(map(stem, words(text))))


def plural(word: str) -> str:
    if word.endswith(("ss", "x", "ch", "sh")):
        return word + "es"
    if _UNCOUNTED.search(word):
        return word
    return word[:-1] + "ies" if re.search(r"[^aeiou]y$", word) else word + "s"


def snake_case(name: str) -> str:
    return "_".join(all_words(name))
