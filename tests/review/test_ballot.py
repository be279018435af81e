from fractions import Fraction

import pytest

from tests.review.candidates import answering
from workings.core.execution import Failure
from workings.core.run import Candidate
from workings.core.values import Symbolic
from workings.review import Calibration
from workings.solver.ballot import Ballot, Policy

ASKING = Candidate(strategy="program", needs="the price of a ticket")


def failing(kind):
    return Candidate(strategy="program", error=Failure(kind=kind, message=kind))


@pytest.fixture
def vote(sandbox):
    async def gather(*entries, **policy):
        ballot = Ballot("How many?", Policy(**{"samples": len(entries), **policy}), sandbox)
        while ballot.wants_more():
            entry = entries[len(ballot.candidates)]
            await ballot.add(entry if isinstance(entry, Candidate) else answering(entry))
        return ballot.verdict(), len(ballot.candidates)

    return gather


@pytest.mark.parametrize(
    ("entries", "answer", "used"),
    [
        ((7, 7, 8, 8, 8), 7, 2),
        ((7, 8, 8, 8, 7), 8, 4),
        ((1, 2, 3, 4, 2), 2, 5),
        ((7, 8, 8, 8, 8, 7, 7, 7, 7), 8, 4),
        ((answering(-7, "implausible"), answering(-7, "implausible"), 7), 7, 3),
        ((failing("runtime"), 7, 7, 8, 8), 7, 3),
        ((-0.375, Fraction(3, 8), 0.375, -0.375, "3/8"), Fraction(3, 8), 5),
    ],
)
async def test_it_samples_until_the_question_is_settled(vote, entries, answer, used):
    verdict, count = await vote(*entries)
    assert (verdict.winner.answer.value, count) == (answer, used)


async def test_without_early_stopping_every_sample_is_taken(vote):
    verdict, count = await vote(7, 7, 8, 8, 8, early_stop=False)
    assert (verdict.winner.answer.value, count) == (8, 5)


async def test_a_long_search_settles_for_a_lead_of_one(vote):
    verdict, count = await vote(*[answering(-7, "implausible")] * 6, 7, 8, 8, 8)
    assert (verdict.winner.answer.value, count) == (7, 7)


async def test_patience_ends_a_disagreement_but_not_a_run_of_failures(vote):
    assert (await vote(1, 2, 3, 3, 3, patience=3))[1] == 3
    verdict, count = await vote(*[failing("runtime")] * 3, 7, 7, patience=3)
    assert (verdict.winner.answer.value, count) == (7, 4)


async def test_a_clean_answer_beats_two_implausible_ones(vote):
    verdict, _ = await vote(answering(-7, "implausible"), 7, answering(-7, "implausible"))
    assert verdict.winner.answer.value == 7


async def test_confidence_follows_the_evidence(vote):
    ballots = [
        (7, answering(7, strategy="lifted")),
        (7, 7),
        (7,),
        (answering(7, "unused-number"),),
        (answering(7, "unused-number", "implausible"),),
    ]
    confidences = [(await vote(*entries))[0].confidence for entries in ballots]
    assert confidences == sorted(set(confidences), reverse=True)


async def test_two_strategies_outvote_two_samples_of_one(vote):
    verdict, _ = await vote(7, 8, 7, answering(8, strategy="lifted"))
    assert (verdict.winner.answer.value, verdict.notes) == (8, ())


async def test_the_winner_is_shown_in_its_computed_exact_form(vote):
    stated = answering(Fraction(1, 3), "not-computed", computed=False)
    exact = answering(Fraction(1, 3))
    verdict, _ = await vote(stated, 1 / 3, exact, early_stop=False)
    assert verdict.winner is exact


async def test_equal_expressions_vote_together(vote):
    forms = [Symbolic(text, text) for text in ("2*(x + 1)", "2*x + 2", "x")]
    assert (await vote(*forms))[1] == 2


async def test_a_tie_is_answered_with_a_note_and_low_confidence(vote):
    verdict, _ = await vote(16, 48, 8)
    assert (verdict.status, verdict.winner.answer.value) == ("answered", 16)
    assert verdict.confidence <= 1 / 3
    assert verdict.notes == ("The vote was a tie between 16 (1 vote), 48 (1 vote) and 8 (1 vote).",)


async def test_below_the_threshold_it_abstains_and_shows_the_rivals(vote):
    verdict, _ = await vote(16, 48, 16, min_confidence=0.9)
    assert verdict.status == "abstained"
    assert verdict.reason.endswith(
        "below 0.9. The competing answers were 16 (2 votes) and 48 (1 vote)."
    )


async def test_a_missing_fact_is_asked_for(vote):
    for entries in [(ASKING, ASKING, 5), (answering(490, "ungrounded-number"), ASKING)]:
        verdict, count = await vote(*entries)
        assert (verdict.status, count) == ("abstained", 2)
        assert "the price of a ticket" in verdict.reason
    assert (await vote(ASKING, 7, 7))[0].status == "answered"


async def test_with_no_answer_the_most_telling_failure_is_shown(vote):
    verdict, _ = await vote(failing("empty-reply"), failing("runtime"), failing("syntax"))
    assert (verdict.status, verdict.winner.error.kind) == ("failed", "runtime")


async def test_a_fitted_calibration_is_used_and_said_to_be(vote):
    plain, _ = await vote(7)
    fitted, _ = await vote(7, calibration=Calibration(weights={"base": -2}, examples=80))
    assert (plain.calibrated, fitted.calibrated) == (False, True)
    assert fitted.confidence < 0.5 < plain.confidence
