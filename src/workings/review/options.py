"""The multiple-choice options in a question's text."""

import re
from string import ascii_uppercase

_MARKER = re.compile(r"""(?<![^\s,;:\['"])(?:\(([A-Za-z])\)|([A-Za-z])\)|([A-Z])[.:](?=\s))""")
_HEADING = re.compile(r"(?:options|(?:answer )?choices)\W{0,4}$", re.IGNORECASE)
_QUESTION_FOLLOWS = re.compile(r"(?:^|[.!] +)(?:How|What|Which|Find|Calculate)\b")
_ANOTHER_QUESTION = re.compile(r"\?|^(?:how|what|find|calculate)\b", re.IGNORECASE)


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
    if any(map(_ANOTHER_QUESTION.search, texts[:-1])) or _QUESTION_FOLLOWS.search(texts[-1]):
        return question, {}
    options = {
        _letter(marker): text.removesuffix(" or").strip(" ,;?'\"[]")
        for marker, text in zip(run, texts, strict=True)
    }
    return f"{_HEADING.sub('', question[: run[0].start()])}\n{rest}".strip(), options


def _letter(marker: re.Match[str]) -> str:
    return (marker[1] or marker[2] or marker[3]).upper()
