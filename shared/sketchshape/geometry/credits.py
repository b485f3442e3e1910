"""Who made a model, where it is from and under what licence: as its file says, or else a note that came with it."""

import re
from collections.abc import Mapping

from sketchshape.api.limits import MAX_CREDIT_LETTERS

MAX_NOTE_BYTES = 1 << 16
NOTE = re.compile(r"((licen[cs]e|copying|readme|attribution|credits?|source)[^.]*(\.txt|\.md)?|.*\.url)", re.IGNORECASE)
# As glTF from Sketchfab, VRM, 3MF and USD call them, the most telling first.
_FIELDS = {
    "author": ("author", "authors", "designer"),
    "licence": ("license", "licenseterms", "otherlicenseurl", "licensename", "licenseurl"),
    "copyright": ("copyright", "copyrightinformation"),
    "url": ("source", "url"),
}
_LINE = r"(?im)^[ \t*#-]*"
_PHRASES = {
    "author": [
        _LINE + r"(?:(?:author|designer|creator|artist)\**[ \t]*:|(?:created|designed|made)(?:/distributed)? by:?)(.+)",
        r"Thingiverse user ([^\s,]+)",
        r" by ([^\n]{1,80}?) on Thingiverse",
    ],
    "licence": [
        _LINE + r"licen[cs]e(?: type)?\**[ \t]*:(.+)",
        r"(?im)licen[cs]ed under (?:the |an? )?(.+?)(?:\.\s|\.?$)",
    ],
    "url": [_LINE + r"(?:source|url|link)\**[ \t]*[:=][ \t*<]*(https?://[^\s>]+)"],
}
_ADDRESS = re.compile(r"https?://(?![^/\s]*(?:creativecommons|apache|gnu|fsf|opensource)\.org)[^\s)>\"]*[^\s)>\".,]")


def stated_credit(about: Mapping[str, object]) -> dict[str, str]:
    """From a file's own metadata."""
    said = {key.lower(): ", ".join(map(str, its)) if isinstance(its, list) else its for key, its in about.items()}
    texts = {key: _tidy(its) for key, its in said.items() if isinstance(its, str)}
    found = {field: next(filter(None, map(texts.get, keys)), "") for field, keys in _FIELDS.items()}
    return {field: text for field, text in found.items() if text}


def noted_credit(notes: Mapping[str, bytes]) -> dict[str, str]:
    """From the notes of one folder, by name. "from" says which."""
    credit, used = dict[str, str](), list[str]()
    links = [name for name in notes if name.lower().endswith(".url")]  # several are mostly a maker's other pages
    for name in sorted(notes.keys() - links, key=str.lower) + links * (len(links) == 1):
        text = notes[name][:MAX_NOTE_BYTES].decode("utf-8-sig", "replace").replace("\r", "\n")
        matches = {
            field: next(filter(None, (re.search(each, text) for each in its)), None) for field, its in _PHRASES.items()
        }
        found = {field: match[1] for field, match in matches.items() if match}
        if name.lower().startswith(("licen", "copying")):
            found.setdefault("licence", text.strip().partition("\n")[0])
        if found and (address := _ADDRESS.search(text)):
            found.setdefault("url", address[0])
        if new := {field: tidy for field, its in found.items() if field not in credit and (tidy := _tidy(its))}:
            credit, used = credit | new, [*used, name]
    return credit and credit | {"from": _tidy(", ".join(used))}


def credited(own: Mapping[str, str], noted: Mapping[str, str]) -> dict[str, str]:
    """A licence in the file itself outweighs one that is for a whole folder. Nothing is lost with its note."""
    return dict(sorted(({**own} if "licence" in own and "from" not in own else {**own, **noted}).items()))


def _tidy(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text[: 4 * MAX_CREDIT_LETTERS].split()))).strip("*# ")[
        :MAX_CREDIT_LETTERS
    ]
