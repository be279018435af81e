"""Learning from use: reviewed runs as examples, a calibration, or data to fine-tune on."""

import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

from workings.core.errors import InputError
from workings.core.events import DataRead, Event, Prompted, Started
from workings.core.model import Message
from workings.core.run import Run
from workings.core.working import Working
from workings.languages import language_of
from workings.prompts.pack import load_pack
from workings.review import Calibration, Example, fit_calibration, same_answer
from workings.review.mentions import stems
from workings.store import Review, Store
from workings.strategies.question import Precedent, Question

MAX_EXAMPLES = 2
# The cosine between two questions' words, each weighed by its rarity.
LEAST_LIKENESS = 0.3
RECENT_REVIEWS = 1_000
MAX_PROGRAM_CHARACTERS = 2_000

PACK_EXAMPLES = 8

# With fewer, a share of right answers is known no better than to 15 points either way.
LEAST_VERDICTS = 30


def precedents(store: Store, question: Question, schema_only: bool) -> tuple[Precedent, ...]:
    """The most alike first. Of runs with one question, only the newest review counts."""
    reviewed: dict[str, tuple[str, Review]] = {}
    for run_id, text, review in store.reviews(RECENT_REVIEWS):
        reviewed.setdefault(text, (run_id, review))
    found: list[Precedent] = []
    for text in _alike(question.text, list(reviewed)):
        run_id, review = reviewed[text]
        if one := _precedent(store, store.get(run_id), review, question, schema_only):
            found.append(one)
        if len(found) == MAX_EXAMPLES:
            break
    return tuple(found)


def calibrations(store: Store) -> dict[str, Calibration]:
    """For each model with enough reviewed answers, a fit of the confidence to their verdicts."""
    graded: dict[str, list[Example]] = defaultdict(list)
    for run_id, _, review in store.reviews(RECENT_REVIEWS):
        run = store.get(run_id)
        if run.model and run.evidence and run.question_kind and (own := run.leading_answer):
            is_right = review.decision != "reject" and same_answer(review.answer, own.text)
            graded[run.model].append(Example.of(run, is_right))
    enough = {model: each for model, each in graded.items() if len(each) >= LEAST_VERDICTS}
    if not enough:
        most = max(map(len, graded.values()), default=0)
        raise InputError(
            f"A calibration needs verdicts on {LEAST_VERDICTS} answers of one model, and the most "
            f"is {most}. Give them with `workings runs review`."
        )
    return {model: fit_calibration(each) for model, each in enough.items()}


def _alike(question: str, others: Sequence[str]) -> Iterator[str]:
    words = {text: stems(text) for text in (question, *others)}
    counts = Counter(word for text in others for word in words[text])

    def weight(some: frozenset[str]) -> float:
        return sum(math.log(2 + len(others) / (1 + counts[word])) ** 2 for word in some)

    def likeness(text: str) -> float:
        scale = math.sqrt(weight(words[question]) * weight(words[text]))
        return weight(words[question] & words[text]) / scale if scale else 0

    scores = {text: likeness(text) for text in others}
    ranked = sorted(others, key=scores.__getitem__, reverse=True)
    return (text for text in ranked if scores[text] >= LEAST_LIKENESS)


def _precedent(
    store: Store, run: Run, review: Review, question: Question, schema_only: bool
) -> Precedent | None:
    if review.decision == "reject" or run.question is None or run.follows:
        return None
    right = _right_working(run, review)
    events = store.events(run.id)
    has_tables = any(isinstance(event, DataRead) for event in events)
    if has_tables != bool(question.data) or (
        has_tables and not _fits(right or run, events, question)
    ):
        return None
    # A program may quote a cell that its model was shown, and a reviewer may quote any.
    if has_tables and schema_only:
        was_blind = any(e.settings.get("schema_only") for e in events if isinstance(e, Started))
        if not (right and was_blind):
            return None
        review = review.but(note=None)
    if right and right.program and len(right.program) <= MAX_PROGRAM_CHARACTERS:
        return Precedent(run.id, run.question, right.program, right.language, note=review.note)
    # Without a program, a figure from other data teaches nothing unless a note says why.
    if has_tables and not review.note:
        return None
    return Precedent(run.id, run.question, answer=review.answer, note=review.note)


def _right_working(run: Run, review: Review) -> Working | None:
    """The program that was approved, or else a rival that gave the corrected answer."""
    if review.decision == "approve":
        leader = run.leading_candidate
        return run if leader is None or leader.computed else None
    rivals = (one for one in run.candidates if one.computed and one.answer)
    return next(
        (o for o in rivals if o.answer and same_answer(o.answer.value, review.answer)), None
    )


def _fits(working: Working, events: Sequence[Event], question: Question) -> bool:
    """Whether the question's tables have every column and table that the program names."""
    tables = question.data.tables if question.data else ()
    now = {table.name for table in tables} | {c.name for table in tables for c in table.columns}
    then = {name for event in events if isinstance(event, DataRead) for name in event.all_names}
    program = working.program or ""
    used = {name for name in then if re.search(rf"(?i)(?<!\w){re.escape(name)}(?!\w)", program)}
    return bool(used) and used <= now


@dataclass(frozen=True)
class Lesson:
    """A run whose program can be learnt from."""

    run: Run
    program: str
    prompt: str
    """The question as the model was given it, with any profile of the data."""
    approved: bool
    """By a person. Otherwise it was verified: two kinds of derivation agreed, with no findings."""


def fine_tuning_data(store: Store, run_ids: Sequence[str]) -> str:
    """JSON Lines of chat messages, with a label for each line of the program."""
    lines = [json.dumps(_sample(lesson), ensure_ascii=False) for lesson in _lessons(store, run_ids)]
    if not lines:
        raise InputError("No run is approved or verified yet. `workings runs review` approves one.")
    return "\n".join(lines) + "\n"


def example_pack(store: Store, run_ids: Sequence[str]) -> str:
    """A prompt pack whose examples are the newest runs that a person approved."""
    approved = (
        one
        for one in _lessons(store, run_ids)
        if one.approved and language_of(one.run.language).shares_variables
    )
    lessons = list(islice(approved, len(run_ids) or PACK_EXAMPLES))
    if not lessons:
        raise InputError("No program is approved yet. `workings runs review` approves one.")
    sections = [f"instructions = {_toml_string(_instructions(lessons[0].run))}"]
    sections += [
        f"[[examples]]\nquestion = {_toml_string(one.prompt)}\nreply = {_toml_string(one.program)}"
        for one in lessons
    ]
    return "\n\n".join(sections) + "\n"


def _lessons(store: Store, run_ids: Sequence[str]) -> Iterator[Lesson]:
    finished = (
        summary.id for summary in store.summaries(limit=-1) if summary.status != "unfinished"
    )
    seen = set[str]()
    for run_id in run_ids or finished:
        run, review = store.get(run_id), store.review(run_id)
        is_trusted = review.decision == "approve" if review else _is_verified(run)
        if not is_trusted or run.program is None or run.leader is None:
            continue
        prompt = _opening(store, run)
        if prompt and prompt not in seen:
            seen.add(prompt)
            yield Lesson(run, run.program, prompt, approved=review is not None)


def _is_verified(run: Run) -> bool:
    backing = {one.strategy for one in run.voters if one.vote == "for" and one.computed}
    return run.answer is not None and not run.findings and len(backing) > 1


def _opening(store: Store, run: Run) -> str | None:
    """None where no model was asked, as in a replay."""
    asked = (event.request for event in store.events(run.id) if isinstance(event, Prompted))
    return next((request.messages[request.prefix].content for request in asked), None)


def _instructions(run: Run) -> str:
    return load_pack(language_of(run.language).pack_for(run.program or "")).instructions.strip()


def _sample(lesson: Lesson) -> dict[str, Any]:
    run, program = lesson.run, lesson.program
    messages = (
        Message(role="system", content=_instructions(run)),
        Message(role="user", content=lesson.prompt),
        Message(
            role="assistant",
            content=language_of(run.language).as_reply(program),
        ),
    )
    steps = [
        {
            "line": number,
            "code": code,
            "value": run.values_on(number) or None,
            "label": "doubted" if any(f.line == number for f in run.findings) else "correct",
        }
        for number, code in enumerate(program.split("\n"), 1)
        if code.strip() and not code.lstrip().startswith("#")
    ]
    return {
        "messages": [message.to_json() for message in messages],
        "answer": run.leading_answer and run.leading_answer.text,
        "steps": steps,
        "labels": "person-approved" if lesson.approved else "model-labelled",
        "run_id": run.id,
    }


def _toml_string(text: str) -> str:
    # A JSON string is a TOML string, except that TOML also wants DEL escaped.
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
