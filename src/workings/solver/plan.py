"""How many candidates to gather, and which strategy makes each."""

from collections.abc import Sequence

from workings.core.model import is_embedded
from workings.core.run import Candidate
from workings.core.settings import Settings
from workings.prompts.pack import load_pack
from workings.prompts.routing import pick_pack
from workings.review import load_calibration
from workings.solver.ballot import Policy
from workings.strategies import Question, Strategy, Traits, find_strategy, traits_of

# The embedded model is slow, and a question that three candidates leave open is mostly beyond it.
EMBEDDED_PATIENCE = 3
# Agreement means most between derivations of different kinds, so `auto` takes these in turn.
_TURNS_BY_PACK = {
    "arithmetic": ("program", "lifted", "lifted"),
    "symbolic": ("symbolic", "lifted"),
    "wrangling": ("program", "sql", "program"),
}


def sample_limit(settings: Settings) -> int:
    traits = (
        Traits() if settings.strategy == "auto" else traits_of(find_strategy(settings.strategy))
    )
    return settings.samples or traits.samples


def voting_policy(settings: Settings, model_name: str) -> Policy:
    is_thrifty = settings.samples is None and is_embedded(model_name)
    return Policy(
        samples=sample_limit(settings),
        early_stop=settings.early_stop,
        patience=EMBEDDED_PATIENCE if is_thrifty else None,
        min_confidence=settings.min_confidence,
        calibration=load_calibration(model_name),
    )


def next_strategy(
    question: Question, settings: Settings, made: Sequence[Candidate], *, in_session: bool
) -> Strategy:
    if settings.strategy != "auto":
        return find_strategy(settings.strategy)
    is_last_chance = bool(made) and len(made) == sample_limit(settings) - 1
    needs_program = question.has_inputs or question.returns or in_session
    if is_last_chance and not needs_program and not any(candidate.answer for candidate in made):
        return find_strategy("cot")
    turns = _turns(question, settings, in_session=in_session)
    return find_strategy(turns[len(made) % len(turns)])


def _turns(question: Question, settings: Settings, *, in_session: bool) -> tuple[str, ...]:
    if question.data and question.data.needs_sql and not in_session:
        return ("sql",)
    if question.tools or question.returns or in_session:
        return ("program",)
    has_tables = bool(question.data)
    pack = (
        load_pack(settings.pack)
        if settings.pack
        else pick_pack(question.text, has_tables=has_tables)
    )
    if pack.form == "prose" and not has_tables:
        return ("lifted", "program")
    return _TURNS_BY_PACK.get(pack.name, ("program",))
