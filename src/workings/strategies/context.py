"""What a strategy works with, and the ask, read, check, run, repair loop that they share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from workings.core.bulk import off_loop
from workings.core.errors import BudgetError, ModelError
from workings.core.events import Notice
from workings.core.execution import Failure
from workings.core.model import Message, Reply, is_embedded
from workings.core.run import Candidate, Repair
from workings.core.settings import Settings
from workings.core.working import Finding, LanguageName, Working
from workings.models import context_window
from workings.prompts.advice import close_hint, finance_hint, finding_advice, repair_advice
from workings.prompts.pack import Form, Pack, load_pack, pack_file
from workings.prompts.replies import needed_fact, read_code, stated_assumptions, visible_text
from workings.review import check_for
from workings.strategies.executor import OBJECTION, Executor
from workings.strategies.metered_model import MeteredModel
from workings.strategies.question import Question
from workings.strategies.running import review
from workings.strategies.steps import NO_MORE_LOOKS, Looks, Steps, look_in
from workings.tables.description import BUDGET, Style

LONGEST_PROFILE = 24_000
CUT_OFF_REPLY_SHOWN = 400
ANSWER_SHOWN = 60
# Leaves room between candidates for the samples that their repairs draw.
SAMPLES_APART = 1_000

Attempt = Callable[[Reply], Awaitable[Working]]
"""Makes what it can of one reply."""


@dataclass(frozen=True)
class StrategyContext:
    question: Question
    settings: Settings
    model: MeteredModel
    executor: Executor
    sample: int = 0
    """How many candidates this strategy has made for this question already."""

    def pack(self, form: Form, default: Pack | None = None) -> Pack:
        """The user's `--pack` if it has this form, else the default, else the form's own."""
        chosen = load_pack(self.settings.pack) if self.settings.pack else None
        if chosen and chosen.form == form:
            return chosen
        return default or load_pack("arithmetic" if form == "program" else form)

    def for_tables(self, for_small_models: Pack) -> Pack:
        """The built-in examples are for the embedded model, and a user's own are for any."""
        if is_embedded(self.model.name) or pack_file(for_small_models.name):
            return self.pack(for_small_models.form, for_small_models)
        name = "analyst-sql" if for_small_models.form == "sql" else "analyst"
        return self.pack(for_small_models.form, load_pack(name))

    def looks(self, language: LanguageName) -> Looks:
        """The embedded model gets none, since it would use them badly and slowly."""
        may_look = self.question.data and not (
            self.settings.schema_only or is_embedded(self.model.name)
        )
        return Looks(self.executor, language, self.settings.looks if may_look else 0)

    def opening(self, pack: Pack, *additions: str) -> list[Message]:
        """The first turn of a conversation about the question."""
        parts = [self.question.prompt(pack, self.settings, self._profile_style), *additions]
        if self.executor.modules is not None and pack.form in ("program", "agent", "sub-question"):
            parts.append(f"Only these modules exist: {', '.join(sorted(self.executor.imports))}.")
        in_python = pack.form in ("program", "agent") and "pyxirr" in self.executor.imports
        if in_python or pack.form == "expression":
            parts.append(finance_hint(self.question.text, in_python=in_python))
        if self.question.data and pack.form in ("program", "agent") and not self.executor.modules:
            parts.append(close_hint(self.question.text))
        if pack.opens_as:
            parts.append(pack.instructions.strip())
        return [Message(role="user", content="\n\n".join(filter(None, parts)))]

    @property
    def _profile_style(self) -> Style:
        """About a twelfth of the model's window. The embedded model reads too slowly for that."""
        if is_embedded(self.model.name) or not self.question.data:
            return Style(BUDGET, self.settings.schema_only, is_brief=True)
        window = self.settings.context_window or context_window(self.model.unmetered) or 0
        return Style(min(max(window // 4, BUDGET), LONGEST_PROFILE), self.settings.schema_only)

    def _reusable(self, opening: Message) -> int:
        """As with parsed tables, nothing is kept of an upload, a frame or an unstored run."""
        data, settings = self.question.data, self.settings
        if not (data and settings.store and is_embedded(self.model.name)):
            return 0
        preamble = self.question.preamble(self._profile_style)
        is_kept = all(source.given for source in data.sources)
        return len(preamble) if is_kept and opening.content.startswith(preamble) else 0

    async def converse(
        self,
        strategy: str,
        pack: Pack,
        attempt: Attempt,
        turns: list[Message] | None = None,
        steps: Steps | None = None,
    ) -> Candidate:
        """Ask, take any steps, and send back what went wrong, for at most `--repairs` more rounds.

        An answer with a finding stands, unless a later one is free of it and has no new one.
        """
        turns = turns or self.opening(pack)
        ask = partial(self.model.reply, pack, reusable=self._reusable(turns[0]))
        sample, failed = self.sample, set[str | None]()
        doubted: Candidate | None = None
        for repairs in range(self.settings.repairs + 1):
            try:
                reply = await ask(turns, sample=sample)
                while steps and (seen := await steps.take(reply)) is not None:
                    turns = [*turns, *exchange(reply, seen)]
                    reply = await ask(turns, sample=sample)
                made = await self._candidate(strategy, reply, attempt, repairs)
            except (BudgetError, ModelError):
                if doubted is None:
                    raise
                return doubted
            if made.needs:
                return doubted or made
            advice = self.advice(made)
            if made.answer and doubted:
                is_worse = not made.computed or _codes(made) - _codes(doubted)
                return doubted if advice or is_worse else self.revised(doubted, made)
            if advice is None:
                break
            doubted = made if made.answer else doubted
            turns = [*turns, *exchange(reply, advice)]
            if made.program in failed or made.program is None:
                # The likeliest reply has just repeated itself, and would again.
                sample += SAMPLES_APART
            failed.add(made.program)
        return doubted or made

    def revised(self, first: Working, second: Candidate) -> Candidate:
        """A model will oblige a finding that is mistaken, so the first answer is not hidden."""
        if not (first.answer and second.answer) or first.answer.text == second.answer.text:
            return second
        before, after = (one.text[:ANSWER_SHOWN] for one in (first.answer, second.answer))
        faults = [one for one in first.findings if check_for(one.code).repair]
        codes = tuple(sorted({one.code for one in faults}))
        told = " ".join(one.message for one in faults)
        message = f"A program gave {before}, and then {after} once the model was told: {told}"
        self.note(" ".join(message.split()))
        return second.but(changed_by=Repair(answer=before, findings=codes))

    def note(self, message: str) -> None:
        self.executor.emit(Notice(message=message))

    async def _candidate(
        self, strategy: str, reply: Reply, attempt: Attempt, repairs: int
    ) -> Candidate:
        origin = {"strategy": strategy, "model": reply.model, "repairs": repairs}
        if needs := await off_loop(needed_fact, reply):
            return Candidate.model_validate(origin | {"needs": needs})
        if await off_loop(look_in, reply):
            return Candidate.model_validate(origin | {"error": NO_MORE_LOOKS})
        assumed = {"assumptions": await off_loop(stated_assumptions, reply)}
        return Candidate.model_validate(dict(await attempt(reply)) | assumed | origin)

    async def run_reply(
        self, reply: Reply, pack: Pack, language: LanguageName = "python"
    ) -> Working:
        """Read the program in a reply, run it, and apply the user's own checks."""
        program = await off_loop(read_code, reply, language)
        if isinstance(program, Failure):
            return Working(error=program, language=language)
        if pack.answer_from and pack.form == "program":
            program += f"\nresult = {pack.answer_from}"
        return await self.executor.run(program, language)

    async def checked(self, working: Working) -> Working:
        """Review an answer that is not simply a program's value."""
        return await review(working, self.question)

    def advice(self, working: Working) -> str | None:
        """What to tell the model, or None where another round would not help."""
        failure, program, data = working.error, working.program, self.question.data
        if failure is None:
            # Told of a finding, the embedded model takes its time and mends nothing.
            if is_embedded(self.model.name):
                return None
            # Prose has no program to correct.
            is_prose = isinstance(working, Candidate) and (working.in_words or not working.program)
            faults = [
                self._for_model(one) for one in working.findings if check_for(one.code).repair
            ]
            return finding_advice(faults) if faults and not is_prose else None
        if failure.kind in ("model", "budget"):
            return None
        hide = self.settings.schema_only
        described = None
        is_objection = failure.message.startswith(OBJECTION) and working.seed is None
        if data and program and not is_objection:
            described = data.advise(program, failure, schema_only=hide)
        return repair_advice(
            failure, program, () if hide or data else working.steps, described=described
        )

    def _for_model(self, finding: Finding) -> Finding:
        """A finding's own message may quote cells, which `--schema-only` keeps from the model."""
        is_withheld = self.settings.schema_only and self.question.data
        return finding.but(message=check_for(finding.code).meaning) if is_withheld else finding


def _codes(working: Working) -> set[str]:
    return {finding.code for finding in working.findings if check_for(finding.code).weight}


def exchange(reply: Reply, response: str) -> list[Message]:
    """A reply and our response to it, as turns of a conversation."""
    said = visible_text(reply)
    if reply.finish != "stop":
        said = said[:CUT_OFF_REPLY_SHOWN]
    # Some vendors refuse a turn with no text.
    return [Message(role="assistant", content=said or "…"), Message(role="user", content=response)]
