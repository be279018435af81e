"""Finding the program or the request for a fact in a model's reply, past its thinking."""

import json
import re
from contextlib import suppress

from workings.core.execution import Failure
from workings.core.model import Reply
from workings.core.notes import advice
from workings.core.quoting import find_blocks
from workings.core.working import LanguageName
from workings.languages import language_of
from workings.languages.python.replies import gives_answer, names_an_answer
from workings.languages.python.syntax import parses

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

MAX_REPLY_CHARACTERS = 100_000

_NEEDS = re.compile(r"\A[\s*`]*(?i:needs?)\**:\**(.+)|^[ \t*`]*NEEDS\**:\**(.+)", re.MULTILINE)
# Only as a program's last line, since an earlier one may be a default that it goes on to replace.
_NEEDS_AS_RESULT = re.compile(r"""(?m)^result = (["'])NEEDS:(.+?)\1 *(?:#.*)?\n```\s*\Z""")
_ASSUMPTION = re.compile(r"(?im)(?:^|#|--)[ *]{0,9}(?:assumption\**:\**|(?=assum(?:e|ing) ))(.+)$")
_SECOND_THOUGHTS = re.compile(
    r"(?i)`|\b(?:wait|wrong|mistake|error|actually|correct\w*|instead|should|but|next|then|now)\b"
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


def visible_text(reply: Reply) -> str:
    """The reply without the model's thinking, whose drafts must never run."""
    text = reply.text[:MAX_REPLY_CHARACTERS].replace("\r\n", "\n").removeprefix("\ufeff")
    return without_thinking(text).strip("\n").rstrip()


def read_prose(reply: Reply) -> str | Failure:
    return _unusable(reply, cut_off=reply.finish != "stop") or visible_text(reply)


def read_code(reply: Reply, language: LanguageName = "python") -> str | Failure:
    """The program or query that the model meant, or why there is none."""
    text = _without_json_wrapper(visible_text(reply))
    blocks = find_blocks(text)
    tagged = [block for block in blocks if block.language == language]
    blocks = tagged or [block for block in blocks if block.language in ("", "text")]
    # A reply that was cut in its closing remarks, and not before a correction, lost no code.
    afterword = text.rpartition("```")[2]
    is_whole = bool(tagged) and tagged[-1].closed and text.count("```") % 2 == 0
    is_whole = is_whole and bool(afterword.strip()) and not _SECOND_THOUGHTS.search(afterword)
    if failure := _unusable(reply, cut_off=reply.finish != "stop" and not is_whole):
        return failure
    code = language_of(language).found_in(text, blocks)
    return code or Failure(kind="no-result", message="The reply holds no code.")


def holds_program(reply: Reply) -> bool:
    """Whether a model that was asked for something else wrote Python."""
    if any(block.language == "python" for block in find_blocks(visible_text(reply))):
        return True
    code = read_code(reply)
    return isinstance(code, str) and names_an_answer(code)


def needed_fact(reply: Reply) -> str | None:
    """The fact that the model asked for instead of answering."""
    text = visible_text(reply)
    if as_result := _NEEDS_AS_RESULT.search(text):
        return as_result[2].strip() or None
    asked = _NEEDS.search(text)
    if asked is None or re.search(r"(?i)\bthe answer is\b", text):
        return None
    has_code = isinstance(code := read_code(reply), str) and parses(code) and gives_answer(code)
    return None if has_code else (asked[1] or asked[2]).strip("` ") or None


def stated_assumptions(reply: Reply) -> tuple[str, ...]:
    return tuple(dict.fromkeys(line.strip() for line in _ASSUMPTION.findall(visible_text(reply))))


def _unusable(reply: Reply, *, cut_off: bool) -> Failure | None:
    if reply.finish == "filtered" and cut_off:
        return Failure(kind="model", message="The vendor's content filter stopped the reply.")
    if cut_off or len(reply.text) > MAX_REPLY_CHARACTERS:
        message = advice("The reply was cut off at the token limit, which {--max-tokens} sets.")
        return Failure(kind="truncated", message=message)
    if not visible_text(reply).strip():
        return Failure(kind="empty-reply", message="The reply was empty.")
    return None


def _without_json_wrapper(text: str) -> str:
    """Models that are trained to call tools may write `{"code": "..."}`."""
    with suppress(ValueError, RecursionError):
        match json.loads(text):
            case {"code": str(code)} | {"arguments": {"code": str(code)}}:
                return code
    return text
