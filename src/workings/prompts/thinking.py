"""A reply without the model's thinking, however its vendor marks that off."""

import re

# How far along its line to look around a mark.
_LINE = 200
_NAME = (
    r"(?:[a-z]{1,20}[:_-])?(?:think(?:ing)?|thoughts?|reason(?:ing)?|scratch[_ -]?pad|analysis"
    r"|reflection|monologue|cot|draft)(?:[_-](?:process|content|trace|steps))?"
)
# <think>, <seed:think>, [THINK], ◁think▷, <|think|>, and each of them with a slash.
_TAG = re.compile(
    rf"(?i)(?:<\|?|\[|◁)(?P<closes>/)?(?P<name>{_NAME})(?: \w+=[^<>\n]{{0,99}})?(?:\|?>|\]|▷)"
)
# What opens and what closes a thought, where that is no pair of tags.
_DELIMITERS = [
    (re.compile(opening), re.compile(closing))
    for opening, closing in (
        # The harmony format of gpt-oss, and the same with its special tokens stripped.
        (
            r"<\|channel\|>\s*(?:analysis|commentary)",
            r"<\|channel\|>\s*final[^<]{0,40}(?:<\|constrain\|>\w*)?(?:<\|message\|>)",
        ),
        (r"\A\s*(?:assistant)?analysis(?=[A-Z])", r"assistantfinal"),
        (r"<\|channel>thought", r"<channel\|>"),
        (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),
        (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),
        (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),
        (r"<\|think\|>(?![\s\S]*<\|/think\|>)", r"<\|content\|>"),
        (r"<unused94>", r"<unused95>"),
        (r'<details type="reasoning"', r"</details>\n"),
        (r"\A\s*Here is my thought process:", r"Here is my response:"),
        (r"\A\s*Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),
        (r"\A\s*Thinking\.\.\.\n(?=[\s\S]*done thinking)", r"\.\.\.done thinking\."),
    )
]
# Words that may close a thought are ordinary words where none was opened.
_ORDINARY = re.compile(r"</details>|Here is")
_WRAPPING = re.compile(
    r"(?<![\"'])(?:<\|(?:start|begin)\|>assistant|\[END FINAL RESPONSE\]|<\|(?:end|return|im_end"
    r"|eot_id|(?:begin|end)_of_(?:solution|box)|(?:START|END)_(?:RESPONSE|TEXT))\|>)"
)


def without_thinking(text: str) -> str:
    """A chat template may supply the opening mark, and a cut-off thought has no closing one."""
    for opening, closing in _DELIMITERS:
        text = _without_delimited(text, opening, closing)
    return _WRAPPING.sub("", _without_tagged(text))


def _without_delimited(text: str, opening: re.Pattern[str], closing: re.Pattern[str]) -> str:
    first, end = _find(opening, text), _find(closing, text)
    if end and not (first and first.start() < end.start()) and not _ORDINARY.match(end[0]):
        text = text[end.end() :]
    kept, position = [], 0
    while start := _find(opening, text, position):
        kept.append(text[position : start.start()])
        end = _find(closing, text, start.end())
        position = end.end() if end else len(text)
    return "".join([*kept, text[position:]])


def _without_tagged(text: str) -> str:
    tags = [tag for tag in _TAG.finditer(text) if not _is_quoted(tag)]
    last_closing = {tag["name"].lower(): tag.start() for tag in tags if tag["closes"]}
    kept: list[str] = []
    position, open_name, depth = 0, "", 0
    for tag in tags:
        name = tag["name"].lower()
        if depth:
            is_closed_later = last_closing.get(name, 0) > tag.start()
            depth += (name == open_name) * (-1 if tag["closes"] else 1)
            depth = 0 if name == open_name and tag["closes"] and not is_closed_later else depth
            position = tag.end()
        elif tag["closes"]:
            # What came before was a thought too, unless this is only a stray tag at the end.
            is_stray = bool(open_name) and not text[tag.end() :].strip()
            kept = [*kept, text[position : tag.start()]] if is_stray else []
            position = tag.end()
        elif last_closing.get(name, 0) > tag.start() or _opens_a_line(tag):
            kept.append(text[position : tag.start()])
            open_name, depth = name, 1
    return "".join(kept if depth else [*kept, text[position:]])


def _find(mark: re.Pattern[str], text: str, start: int = 0) -> re.Match[str] | None:
    return next((found for found in mark.finditer(text, start) if not _is_quoted(found)), None)


def _is_quoted(mark: re.Match[str]) -> bool:
    """Whether a mark is only mentioned: in a string, in backticks, or as in `row[reason]`."""
    text, start, end = mark.string, mark.start(), mark.end()
    before, after = text[max(start - _LINE, 0) : start], text[end : end + _LINE]
    before, after = before.rpartition("\n")[2], after.partition("\n")[0]
    if re.fullmatch(r"\[[a-z_]+\]", mark[0]) and before.strip():
        return True
    # An apostrophe opens no string.
    before = re.sub(r"(?<=\w\w)'(?=[a-z])|(?<=I)'", "", before)
    return "```" not in before + after and any(
        before.count(quote) % 2 and after.count(quote) % 2 for quote in "'\"`"
    )


def _opens_a_line(tag: re.Match[str]) -> bool:
    """An unclosed `[reason]` is a list, and an unclosed tag in mid-line is only mentioned."""
    before = tag.string[max(tag.start() - _LINE, 0) : tag.start()].rpartition("\n")[2].strip()
    is_list = tag[0].startswith("[") and not tag["name"].isupper()
    return not is_list and (not before or before.endswith(("```", "|>", "|>assistant")))
