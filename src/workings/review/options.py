"""The multiple-choice options in a question's text, where it plainly offers a choice."""

import re
from string import ascii_uppercase

_MARKER = re.compile(r"""(?<![^\s,;:\['"])(?:\(([A-Za-z])\)|([A-Za-z])\)|([A-Z])[.:](?=\s))""")
_HEADING = re.compile(r"(?:options|(?:answer )?choices)\W{0,4}$", re.IGNORECASE)
# Options stand apart from the question's sentences. "Shop A:" and "find (a) the net" do not.
_SET_APART = re.compile(r"(?:[?.:=)]|\n)[\s\['\"]*$")
_OFFERS_A_CHOICE = re.compile(
    r"(?i)\b(?:options?|choices?|choose|select|pick|which of (?:the following|these)|closest to)\b"
)
_ANOTHER_QUESTION = re.compile(r"(?im)\?|(?:^|[.!] +)(?:how|what|which|find|calculate)\b")


def split_options(question: str) -> tuple[str, dict[str, str]]:
    """The question without its options, and the options by capital letter."""
    run: list[re.Match[str]] = []
    for marker in _MARKER.finditer(question):
        letter = _letter(marker)
        if letter == "A":
            run = [marker]
        elif run and ascii_uppercase.index(letter) == len(run):
            run.append(marker)
    if len(run) < 2:
        return question, {}
    ends = [*(marker.start() for marker in run[1:]), len(question)]
    texts = [question[marker.end() : end].strip() for marker, end in zip(run, ends, strict=True)]
    texts[-1], _, rest = texts[-1].partition("\n")
    stem = question[: run[0].start()]
    # "A: 15" labels data as often as it offers an answer, and so does "A." in a list of two.
    sign = run[0][0][-1]
    is_plain = sign == ")" or (sign == "." and len(run) > 2) or _OFFERS_A_CHOICE.search(stem)
    asks_more = any(map(_ANOTHER_QUESTION.search, [*texts[:-1], texts[-1].rstrip("?"), rest]))
    if asks_more or not (is_plain and (_SET_APART.search(stem[-200:]) or _HEADING.search(stem))):
        return question, {}
    options = {
        _letter(marker): text.removesuffix(" or").strip(" ,;?'\"[]")
        for marker, text in zip(run, texts, strict=True)
    }
    return f"{_HEADING.sub('', stem)}\n{rest}".strip(), options


def _letter(marker: re.Match[str]) -> str:
    return (marker[1] or marker[2] or marker[3]).upper()
