"""Finding the program, the query or the request for a fact in a model's reply."""

import ast
import re
import textwrap

from workings.core.execution import Failure
from workings.core.model import Reply
from workings.prompts.fences import Block, find_blocks
from workings.prompts.names import bound_names, free_names, parse, parses

MAX_REPLY_CHARACTERS = 100_000
MAX_BLOCKS = 20

_THOUGHT = r"(?:think|thinking|thought|reasoning)"
# Some chat templates supply the opening tag themselves, and a cut-off thought has no closing one.
_THINKING = re.compile(
    rf"(?is)\A(?:(?!<{_THOUGHT}>|```).)*?</{_THOUGHT}>"
    rf"|\A(?:(?!<{_THOUGHT}>).)*?(?<![\"'])</{_THOUGHT}>(?![\"'])"
    rf"|(?<![\"'])<({_THOUGHT})>.*?(?:</\1>|\Z)"
)
_NEEDS = re.compile(r"(?im)^[\s*#`]*NEEDS?\**:\**\s*(\S.*?)[\s`]*$")
_ASSUMPTION = re.compile(r"(?im)(?:^|#|--)[ \t*]*(?:assumption\**:\**\s*|(?=assum(?:e|ing) ))(.+)$")
_CODE_LINE = re.compile(
    r"\s+\S|\s*#|[\w.\[\]'\", ]+?\s*[-+*/%]?=(?!=)|[\w.]+\(|[)\]}@]"
    r"|(?:import|from|def|class|for|while|if|elif|else|try|except|with|return)\b"
)
_SENTENCE = re.compile(r"[*\s]*[A-Z][\w']*[,:]?(?: [A-Za-z][\w']*[,:]?){2}")
_SQL_START = re.compile(r"(?im)^\s*(?:select\b|with\s+\w+\s+as\b|from\s+\S+\s*(?:select|$))")
_ANSWER_NAMES = {"result", "answer", "ans", "solution", "solve"}


def visible_text(reply: Reply) -> str:
    """The reply without the model's thinking, whose drafts must never run."""
    return _THINKING.sub("", reply.text.replace("\r\n", "\n")).strip("\n").rstrip()


def read_prose(reply: Reply) -> str | Failure:
    return _unusable(reply, cut_off=reply.finish != "stop") or visible_text(reply)


def read_code(reply: Reply, language: str = "python") -> str | Failure:
    """The program or query that the model meant, or why there is none."""
    text = visible_text(reply)
    blocks = find_blocks(text)[-MAX_BLOCKS:]
    tagged = [block for block in blocks if block.language == language]
    blocks = tagged or [block for block in blocks if block.language in ("", "text")]
    # Only a closed fence shows that the cut came after the program.
    is_whole = bool(tagged) and all(block.closed for block in blocks) and text.count("```") % 2 == 0
    if failure := _unusable(reply, cut_off=reply.finish != "stop" and not is_whole):
        return failure
    if language == "sql":
        code = blocks[-1].text if blocks else _bare_query(text)
    else:
        code = _program_among(blocks) if blocks else _bare_program(text)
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
    has_code = any(not _NEEDS.fullmatch(block.text) for block in find_blocks(text))
    return asked[1] if asked and not has_code else None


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


def _program_among(blocks: list[Block]) -> str:
    """The last block that gives an answer, joined to those before it if it builds on them."""
    texts = [block.text for block in blocks if not _is_aside(block)] or [blocks[-1].text]
    answering = [i for i, text in enumerate(texts) if not parses(text) or _gives_answer(text)]
    *earlier, last = texts[: answering[-1] + 1] if answering else texts
    earlier = [text for text in earlier if parses(text)]
    if parses(last) and any(_names_read_first(last) & bound_names(text) for text in earlier):
        return "\n".join([*earlier, last])
    return last


def _is_aside(block: Block) -> bool:
    """A formula in words, a transcript, or the output that the model expects."""
    if not parses(block.text):
        return block.language != "python" or block.text.startswith(">>>")
    nodes = list(ast.walk(parse(block.text)))
    return not any(
        isinstance(node, ast.Name | ast.BinOp | ast.alias | ast.Return) for node in nodes
    )


def _gives_answer(program: str) -> bool:
    tree = parse(program)
    prints = any(isinstance(node, ast.Name) and node.id == "print" for node in ast.walk(tree))
    return (
        prints or isinstance(tree.body[-1], ast.Expr) or bool(bound_names(program) & _ANSWER_NAMES)
    )


def _names_read_first(program: str) -> set[str]:
    """Free names, and those that a line such as `total += 1` reads before they are bound."""
    needed, bound = free_names(program), set[str]()
    for statement in parse(program).body:
        match statement:
            case ast.AugAssign(ast.Name(name)):
                needed |= {name} - bound
            case ast.Assign(value=value):
                needed |= free_names(ast.unparse(value)) - bound
        bound |= bound_names(ast.unparse(statement))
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


def _bare_query(text: str) -> str:
    start = _SQL_START.search(text)
    return text[start.start() :].strip() if start else ""
