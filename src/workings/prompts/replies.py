"""Finding the program, the query or the request for a fact in a model's reply."""

import ast
import json
import re
import textwrap
from contextlib import suppress

from workings.analysis.names import bound_names, free_names
from workings.analysis.queries import query_in
from workings.analysis.syntax import parses, shared_tree
from workings.core.execution import Failure
from workings.core.model import Reply
from workings.guest.answers import ANSWER_NAMES, SOLVER_NAMES
from workings.guest.trees import walk
from workings.prompts.fences import Block, find_blocks
from workings.prompts.thinking import without_thinking

MAX_REPLY_CHARACTERS = 100_000
MAX_BLOCKS = 20

_NEEDS = re.compile(r"\A[\s*`]*(?i:needs?)\**:\**(.+)|^[ \t*`]*NEEDS\**:\**(.+)", re.MULTILINE)
_ASSUMPTION = re.compile(r"(?im)(?:^|#|--)[ *]{0,9}(?:assumption\**:\**|(?=assum(?:e|ing) ))(.+)$")
_SECOND_THOUGHTS = re.compile(
    r"(?i)`|\b(?:wait|wrong|mistake|error|actually|correct\w*|instead|should|but|next|then|now)\b"
)
_INTRODUCES_AN_ASIDE = re.compile(r"(?i)\b(?:outputs?|prints?|if instead|for example|usage)\b")
_CODE_LINE = re.compile(
    r"\s+\S|\s*#|[\w.\[\]'\", \t]+?[-+*/%]?=(?!=)|[\w.]+\(|[)\]}@]"
    r"|(?:import|from|def|class|for|while|if|elif|else|try|except|with|return)\b"
)
_SENTENCE = re.compile(r"[*\s]*[A-Z][\w']*[,:]?(?: [A-Za-z][\w']*[,:]?){2}")
_REMARKS = ("#", "//", "-- ")
_ANSWER_NAMES = {*ANSWER_NAMES, *SOLVER_NAMES}


def visible_text(reply: Reply) -> str:
    """The reply without the model's thinking, whose drafts must never run."""
    text = reply.text[:MAX_REPLY_CHARACTERS].replace("\r\n", "\n").removeprefix("\ufeff")
    return without_thinking(text).strip("\n").rstrip()


def read_prose(reply: Reply) -> str | Failure:
    return _unusable(reply, cut_off=reply.finish != "stop") or visible_text(reply)


def read_code(reply: Reply, language: str = "python") -> str | Failure:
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
    if language == "sql":
        code = blocks[-1].text if blocks else query_in(text)
    elif language == "formula":
        code = _formula_in(blocks[-1].text if blocks else text, is_fenced=bool(blocks))
    else:
        code = _program_among(blocks) or _bare_program(text.partition("```")[0])
        if not parses(code) and parses(respaced := code.replace("\xa0", " ")):
            code = respaced
    return code or Failure(kind="no-result", message="The reply holds no code.")


def holds_program(reply: Reply) -> bool:
    """Whether a model that was asked for something else wrote Python."""
    if any(block.language == "python" for block in find_blocks(visible_text(reply))):
        return True
    code = read_code(reply)
    return isinstance(code, str) and parses(code) and bool(bound_names(code) & _ANSWER_NAMES)


def needed_fact(reply: Reply) -> str | None:
    """The fact that the model asked for instead of answering."""
    text = visible_text(reply)
    asked = _NEEDS.search(text)
    if asked is None or re.search(r"(?i)\bthe answer is\b", text):
        return None
    has_code = isinstance(code := read_code(reply), str) and parses(code) and _gives_answer(code)
    return None if has_code else (asked[1] or asked[2]).strip("` ") or None


def stated_assumptions(reply: Reply) -> tuple[str, ...]:
    return tuple(dict.fromkeys(line.strip() for line in _ASSUMPTION.findall(visible_text(reply))))


def _unusable(reply: Reply, *, cut_off: bool) -> Failure | None:
    if reply.finish == "filtered" and cut_off:
        return Failure(kind="model", message="The vendor's content filter stopped the reply.")
    if cut_off or len(reply.text) > MAX_REPLY_CHARACTERS:
        message = "The reply was cut off at the token limit, which --max-tokens sets."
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


def _formula_in(text: str, *, is_fenced: bool) -> str:
    """From the last line that starts one, to where its parentheses close. Else one in backticks."""
    if not (starts := list(re.finditer(r"(?m)^[ \t]*\{?=", text))):
        quoted = re.findall(r"`(=[^`]+)`|(?<=: )(=.+)", text)
        return "".join(quoted[-1]) if quoted else f"={text}" * is_fenced
    # In a block, a later line that starts with = continues a comparison.
    first, *rest = text[starts[0 if is_fenced else -1].start() :].strip().split("\n")
    lines = [first]
    for line in rest:
        bare = re.sub(r'"[^"]*"', "", "".join(lines)).rstrip()
        is_open = bare.count("(") > bare.count(")") or bare.endswith(tuple("+-*/^&="))
        if not (is_open or (is_fenced and line.strip() and not line.lstrip().startswith(_REMARKS))):
            break
        lines.append(line)
    return "\n".join(lines)


def _program_among(blocks: list[Block]) -> str:
    """The last block that gives an answer, joined to those before it if it builds on them."""
    texts: list[str] = []
    for block in blocks[-MAX_BLOCKS:]:
        has_answer = any(parses(text) and _gives_answer(text) for text in texts)
        code = block.text if block.closed else _bare_program(block.text)
        is_aside = has_answer and _INTRODUCES_AN_ASIDE.search(block.introduction)
        if code and not is_aside and not _is_no_program(code, block.language):
            texts.append(code)
    if not texts:
        return blocks[-1].text if blocks and blocks[-1].closed else ""
    answering = [i for i, text in enumerate(texts) if not parses(text) or _gives_answer(text)]
    *earlier, last = texts[: answering[-1] + 1] if answering else texts
    earlier = [text for text in earlier if parses(text)]
    if parses(last) and any(_names_read_first(last) & bound_names(text) for text in earlier):
        return "\n".join([*earlier, last])
    return last


def _is_no_program(text: str, language: str) -> bool:
    """A formula in words, a transcript, or the output that the model expects."""
    if not parses(text):
        return language != "python" or text.startswith(">>>")
    nodes = list(walk(shared_tree(text)))
    return not any(
        isinstance(node, ast.Name | ast.BinOp | ast.alias | ast.Return) for node in nodes
    )


def _gives_answer(program: str) -> bool:
    tree = shared_tree(program)
    prints = any(isinstance(node, ast.Name) and node.id == "print" for node in walk(tree))
    ends_in_value = any(isinstance(last, ast.Expr) for last in tree.body[-1:])
    return prints or ends_in_value or bool(bound_names(program) & _ANSWER_NAMES)


def _names_read_first(program: str) -> set[str]:
    """Free names, and those that a line such as `total += 1` reads before they are bound."""
    needed, bound = free_names(program), set[str]()
    for statement in shared_tree(program).body:
        names = [node for node in walk(statement) if isinstance(node, ast.Name)]
        stored = {name.id for name in names if isinstance(name.ctx, ast.Store)}
        if isinstance(statement, ast.AugAssign):
            needed |= stored - bound
        elif isinstance(statement, ast.Assign):
            needed |= (stored - bound) & {n.id for n in names if isinstance(n.ctx, ast.Load)}
        bound |= stored
    return needed


def _bare_program(text: str) -> str:
    """Unfenced code, without the prose before and after it."""
    text = textwrap.dedent(text).strip("`\n")
    lines = text.split("\n")
    if parses(text) and not _is_prose(lines[0]) and not _is_prose(lines[-1]):
        return text
    code = [number for number, line in enumerate(lines) if line.strip() and not _is_prose(line)]
    return textwrap.dedent("\n".join(lines[code[0] : code[-1] + 1])) if code else ""


def _is_prose(line: str) -> bool:
    if _SENTENCE.match(line) or re.fullmatch(r"[A-Z][a-z]+:.*", line):
        return not parses(line) or "=" not in line
    return not _CODE_LINE.match(line) and not parses(line)
