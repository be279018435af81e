"""Finding the Python that a model meant, among the fences and prose of its reply."""

import ast
import re
import textwrap
from collections.abc import Sequence

from workings.core.quoting import Block
from workings.languages.python.syntax import bound_names, names_read_first, parses, shared_tree
from workings.languages.python.trees import ANSWER_NAMES, SOLVER_NAMES, walk

MAX_BLOCKS = 20
_INTRODUCES_AN_ASIDE = re.compile(r"(?i)\b(?:outputs?|prints?|if instead|for example|usage)\b")
_CODE_LINE = re.compile(
    r"\s+\S|\s*#|[\w.\[\]'\", \t]+?[-+*/%]?=(?!=)|[\w.]+\(|[)\]}@]"
    r"|(?:import|from|def|class|for|while|if|elif|else|try|except|with|return)\b"
)
_SENTENCE = re.compile(r"[*\s]*[A-Z][\w']*[,:]?(?: [A-Za-z][\w']*[,:]?){2}")
_ANSWER_NAMES = {*ANSWER_NAMES, *SOLVER_NAMES}


def program_in(text: str, blocks: Sequence[Block]) -> str:
    code = _program_among(blocks) or _bare_program(text.partition("```")[0])
    return respaced if not parses(code) and parses(respaced := code.replace("\xa0", " ")) else code


def names_an_answer(program: str) -> bool:
    return parses(program) and bool(bound_names(program) & _ANSWER_NAMES)


def _program_among(blocks: Sequence[Block]) -> str:
    """The last block that gives an answer, joined to those before it if it builds on them."""
    texts: list[str] = []
    for block in blocks[-MAX_BLOCKS:]:
        has_answer = any(parses(text) and gives_answer(text) for text in texts)
        code = block.text if block.closed else _bare_program(block.text)
        is_aside = has_answer and _INTRODUCES_AN_ASIDE.search(block.introduction)
        if code and not is_aside and not _is_no_program(code, block.language):
            texts.append(code)
    if not texts:
        return blocks[-1].text if blocks and blocks[-1].closed else ""
    answering = [i for i, text in enumerate(texts) if not parses(text) or gives_answer(text)]
    *earlier, last = texts[: answering[-1] + 1] if answering else texts
    earlier = [text for text in earlier if parses(text)]
    if parses(last) and any(names_read_first(last) & bound_names(text) for text in earlier):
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


def gives_answer(program: str) -> bool:
    tree = shared_tree(program)
    prints = any(isinstance(node, ast.Name) and node.id == "print" for node in walk(tree))
    ends_in_value = any(isinstance(last, ast.Expr) for last in tree.body[-1:])
    return prints or ends_in_value or names_an_answer(program)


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
