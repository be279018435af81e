"""What the store knows of a recipe's questions: where each came from, and its earlier figures.

It also holds the keys without which a recipe's categories cannot be guessed.
"""

import hashlib
import hmac
import json
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from pathlib import Path, PurePath
from typing import Self

from pydantic import Field

from workings.core.errors import InputError, StoreError
from workings.core.events import shapes_in, sources_in
from workings.core.numerals import CURRENCY_SIGNS
from workings.core.quoting import listed, literal
from workings.core.record import Record
from workings.core.run import Run
from workings.core.sources import Source, TableShape
from workings.core.working import Answer
from workings.languages.base import ParameterValue
from workings.recipes.parameters import Values, worded
from workings.recipes.recipe import Question, Recipe
from workings.recipes.result import Drift, LastFigure, Origin
from workings.recipes.schemas import is_day
from workings.store import Review, Store

MAX_KEPT = 120

_AMOUNT = re.compile(
    rf"[-−(]?[{CURRENCY_SIGNS}]? ?-?(?P<size>(\d{{1,3}}(,\d{{3}})+|\d+)(\.\d+)?) ?[%)]?"
)
_NAMES_A_PERIOD = re.compile(r"(?i)year|quarter|month|week|period")


class Mark(Record):
    """What one run of a question was about."""

    run_id: str = ""
    files: tuple[str, ...] = ()
    checksums: tuple[str, ...] = ()
    period: tuple[str, ...] = ()
    """The first and the last day in its data."""
    values: dict[str, ParameterValue] = Field(default_factory=dict)

    @classmethod
    def of(cls, sources: Sequence[Source], tables: Sequence[TableShape], values: Values) -> Self:
        return cls(
            files=tuple(source.own_name for source in sources),
            checksums=tuple(source.sha256 for source in sources),
            period=max((table.period for table in tables), key=lambda p: p[-1:], default=()),
            values=dict(values),
        )

    def is_run_as(self, other: "Mark") -> bool:
        return (self.checksums, self.values) == (other.checksums, other.values)

    def is_same_period(self, other: "Mark") -> bool:
        """As a file and its corrected copy are. A year to date that has gained a month is not."""
        if not self.checksums:
            return self.is_run_as(other)
        is_same_data = self.checksums == other.checksums
        if self.period and other.period:
            (start, end), (other_start, other_end) = self.period, other.period
            is_alike = (start[:7], end[:7]) == (other_start[:7], other_end[:7])
            is_same_data = is_alike and start <= other_end and other_start <= end
        return is_same_data and self.order[1] == other.order[1]

    @property
    def order(self) -> tuple[str, list[str]]:
        """By the end of its data, and then by parameters such as `year` and `month`."""
        named = sorted(
            self.values.items(), key=lambda pair: ("year" not in pair[0].lower(), pair[0])
        )
        periods = [f"{v!s:0>10}" for n, v in named if _NAMES_A_PERIOD.search(n) or is_day(v)]
        return "".join(self.period[-1:]), periods if self.checksums else []

    def is_called(self, name: str) -> bool:
        is_its_end = bool(re.fullmatch(r"\d{4}-[\d-]+", name)) and self.order[0].startswith(name)
        return is_its_end or PurePath(name).name in self.files


@dataclass(frozen=True)
class History:
    recipe: Recipe
    store: Store | None
    """None under `--no-store`, when there is no history."""

    def previous(self, marks: Sequence[Mark], against: str | None) -> list[LastFigure | None]:
        """For each question, the figure to set beside that of the run that `marks` describes.

        `against` is the id of any one question's run, a file's name, or a month such as 2025-06.
        """
        histories = list(map(self._marks, self.recipe.questions))
        if against is None:
            fitting = list(map(_earlier, histories, marks))
        else:
            named = [one for own in histories for one in own if one.run_id.startswith(against)]
            fitting = [
                [one for one in own if one.is_called(against) or _went_with(one, own, named)]
                for own in histories
            ]
            if not (against and any(fitting)):
                files = listed(
                    {name: 0 for own in histories for one in own for name in one.files}, 300
                )
                raise InputError(
                    f"This store has no run of the recipe for {literal(against)}. Give a run's id, "
                    f"a month such as 2025-06, or a file that it has read: {files or 'none yet'}."
                )
        return [next(self._figures(own), None) for own in fitting]

    def keep(self, question: Question, run: Run, mark: Mark) -> None:
        if self.store and run.leading_answer:
            # The run's own notes say so if the store cannot be written.
            with suppress(StoreError):
                marks = [*self._kept(question), mark.but(run_id=run.id)][-MAX_KEPT:]
                lines = (json.dumps(one.to_json()) for one in marks)
                _write(self.store, self._key(question), "\n".join(lines))

    def origin(self, question: Question, program: str | None) -> Origin | None:
        if not (self.store and (run := self._saved_from(question))):
            return None
        review, standing = self.store.review(run.id), self.store.settled(run.id).program
        differs = program != (standing or "").strip()
        return Origin(run_id=run.id, model=run.model, review=review, differs=differs)

    def rejections(self) -> Iterator[Drift]:
        for number, question in enumerate(self.recipe.questions, 1):
            origin = self.origin(question, None)
            if origin and not self._stands(question, origin):
                message = (
                    f"Question {number} was saved from run {origin.run_id}, which a reviewer has "
                    "since found wrong. Mend its program, and remove its `run`."
                )
                yield Drift(kind="rejected-run", message=message)

    def _stands(self, question: Question, origin: Origin) -> bool:
        """Whether any review has accepted the answer that its program gave."""
        if not (self.store and origin.review):
            return True
        # Saving may rewrite a program, so the nearest candidate is taken for its own.
        own = max(
            (one for one in self.store.get(origin.run_id).candidates if one.answer),
            key=lambda one: SequenceMatcher(a=one.program or "", b=question.program).ratio(),
            default=None,
        )
        if origin.review.candidate is None:
            return origin.review.decision == "approve" and not (own and own.vote == "against")
        return bool(own and own.answer and own.answer.text == origin.review.answer)

    def _marks(self, question: Question) -> list[Mark]:
        """The oldest first, starting with the run that it was saved from."""
        origin = self._saved_from(question)
        return [*(self._from_trail(origin.id) if origin else ()), *self._kept(question)]

    def _kept(self, question: Question) -> Iterator[Mark]:
        text = _read(self.store, self._key(question)) if self.store else None
        for line in (text or "").splitlines():
            with suppress(ValueError):
                # An earlier release kept only the id of the last run.
                yield from (
                    self._from_trail(line) if line.isalnum() else [Mark.model_validate_json(line)]
                )

    def _from_trail(self, run_id: str) -> Iterator[Mark]:
        if self.store and self._stored(run_id):
            events = self.store.events(run_id)
            mark = Mark.of(sources_in(events), shapes_in(events), self.recipe.parameters)
            yield mark.but(run_id=run_id)

    def _figures(self, marks: Sequence[Mark]) -> Iterator[LastFigure]:
        """The last first, each as its review left it. A review holds for equal runs too."""
        for mark in reversed(marks):
            if not (self.store and (run := self._stored(mark.run_id)) and run.leading_answer):
                continue
            alike = (self._stored(one.run_id) for one in reversed(marks) if one.is_run_as(mark))
            same = (one for one in alike if one and _text(one) == _text(run))
            run = next((one for one in same if self.store.review(one.id)), run)
            review = self.store.review(run.id)
            if answer := _after_review(self.store.settled(run.id), review):
                yield LastFigure(
                    run_id=run.id,
                    created=run.created,
                    question=run.question,
                    answer=answer,
                    files=mark.files,
                    period=mark.period,
                    is_corrected=bool(review and review.decision == "correct"),
                )

    def _saved_from(self, question: Question) -> Run | None:
        if not (question.run and (run := self._stored(question.run))):
            return None
        # A question that was copied and rewritten still names the run of the one that it was.
        text = question.question and worded(question.question, self.recipe.parameters)
        is_same = question.program == (run.program or "").strip() or (text and text == run.question)
        return run if is_same else None

    def _stored(self, run_id: str) -> Run | None:
        with suppress(InputError):
            return self.store.get(run_id) if self.store else None
        return None

    def _key(self, question: Question) -> str:
        asked = question.run, question.question or question.program, question.inputs
        return json.dumps([self.recipe.id or question.program, *asked])


def _earlier(history: list[Mark], mark: Mark) -> list[Mark]:
    """Those of earlier periods, the nearest last. Undated files are in order of first use."""
    earlier = [one for one in history if not one.is_same_period(mark)]
    if not mark.checksums:
        return earlier
    if any(mark.order):
        return sorted(
            (one for one in earlier if one.order <= mark.order), key=lambda one: one.order
        )
    firsts = list(dict.fromkeys(one.checksums for one in (*history, mark)))
    before = firsts[: firsts.index(mark.checksums)]
    return [one for checksums in before for one in earlier if one.checksums == checksums]


def _went_with(mark: Mark, history: list[Mark], named: list[Mark]) -> bool:
    """Whether it is the named run, or another question's over the same files and values."""
    if any(one in history for one in named):
        return mark in named
    files = set(mark.checksums)
    return any(
        one.values == mark.values and (files <= {*one.checksums} or files >= {*one.checksums})
        for one in named
    )


def _text(run: Run) -> str | None:
    return run.leading_answer.text if run.leading_answer else None


def _after_review(settled: Run, review: Review | None) -> Answer | None:
    if review is None or review.accepts_a_working:
        return settled.answer
    if review.decision == "reject" or not (text := review.answer):
        return None
    if not (found := _AMOUNT.fullmatch(text.strip())):
        return Answer.of(text)
    size, own = Decimal(found["size"].replace(",", "")), settled.leading_answer
    corrected = Answer.of(-size if re.search("[-−(]", text) else size)
    return corrected.but(unit=own.unit, scale=own.scale) if own else corrected


@dataclass(frozen=True)
class CategoryKey:
    """A plain hash of a name can be guessed, so a recipe's are keyed, and it holds no key."""

    name: str | None
    """None for a recipe of an earlier release, whose hashes are plain."""
    secret: str

    @classmethod
    def new(cls) -> Self:
        return cls(secrets.token_hex(6), secrets.token_hex(32))

    @classmethod
    def of(cls, recipe: Recipe, store: Store) -> Self | None:
        """None if it was saved elsewhere."""
        if (name := recipe.categories_key) is None:
            return cls(None, "")
        secret = _read(store, f"key {name}")
        return cls(name, secret) if secret else None

    def keep(self, store: Store) -> None:
        _write(store, f"key {self.name}", self.secret)

    def hashed(self, fingerprint: str) -> str:
        keyed = hmac.digest(self.secret.encode(), fingerprint.encode(), "sha256").hex()[:8]
        return keyed if self.name else fingerprint


def _read(store: Store, name: str) -> str | None:
    with store.database.explained():
        path = _path(store, name)
        return path.read_text("ascii", "replace") if path.is_file() else None


def _write(store: Store, name: str, text: str) -> None:
    with store.database.explained():
        path = _path(store, name)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        path.touch(0o600)
        path.write_text(text, "ascii")


def _path(store: Store, name: str) -> Path:
    identity = f"{store.owner or ''}\n{name}"
    return store.folder / "recipes" / hashlib.sha256(identity.encode()).hexdigest()[:32]
