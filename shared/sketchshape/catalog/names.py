"""Words and part numbers, in a form in which finding one is finding a substring.

Case, accents and punctuation do not count, so `608-ZZ` finds `608zz`. A number matches only whole, so `M8` finds
`M8x20` and not `M80`. A word matches within another too, unless it has fewer than three letters. Articles
are passed over.
"""

import re
import unicodedata

from sketchshape.api.records import Record

_RUN = re.compile(r"\d+|[^\W\d_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")


def searchable_text(record: Record) -> str:
    entry = record.entry
    fields = [entry.name, record.relative, *entry.tags, *entry.metadata, *entry.metadata.values()]
    forms = (_spaced(form) for field in fields for form in (field, _HUMP.sub(" ", field)))
    return "|".join(f" {form} " for form in dict.fromkeys(forms))


def search_terms(words: str) -> list[str]:
    """Each must be in an entry's text."""
    terms, given = [], list(filter(None, map(_spaced, words.split())))
    # A later "a" may tell one part from another.
    meant = [term for place, term in enumerate(given) if term != "the" and (place or term not in ("a", "an"))]
    for term in meant or given:
        first = term.partition(" ")[0]
        starts_a_word = first.isdigit() or (len(first) < 3 and first.isascii())
        terms.append(" " * starts_a_word + term + " " * term[-1].isdigit())
    return list(dict.fromkeys(terms))


def _spaced(text: str) -> str:
    letters = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    return " ".join(_RUN.findall(letters.casefold()))
