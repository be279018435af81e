"""Reviewed runs become examples for later questions that are like them."""

import pytest

from workings import Review
from workings.testing import ScriptedModel

EARLIER = "What does a courier charge for a parcel of 4 kg?"
LATER = "How much is the courier charge on a 9 kg parcel?"
PROGRAM = "per_kg = 1.85\nresult = 4 * per_kg"


@pytest.fixture
def reviewed(solver):
    def add(question, programs, review, **options):
        model = ScriptedModel.writing(*programs)
        run = solver.ask(question, model=model, samples=len(programs), repairs=0, **options)
        if review:
            solver.store.add_review(run.id, Review(**review))
        return run.id

    return add


@pytest.fixture
def shown(solver):
    def ask(question, program="result = 9 * 1.85", learn=True, **options):
        model = ScriptedModel.writing(program)
        run = solver.ask(question, model=model, learn=learn, repairs=0, **options)
        return run, model.sent

    return ask


def test_an_approved_run_is_shown_for_like_questions_only(reviewed, shown):
    run_id = reviewed(EARLIER, [PROGRAM], {"decision": "approve"})
    run, sent = shown(LATER)
    assert (run.examples, PROGRAM in sent, run.findings) == ((run_id,), True, ())
    for run, sent in (shown("What is 9 dozen eggs less 5?"), shown(LATER, learn=False)):
        assert (run.examples, "per_kg" in sent) == ((), False)


@pytest.mark.parametrize("review", [None, {"decision": "reject"}])
def test_a_run_that_nobody_vouches_for_is_never_shown(reviewed, shown, review):
    reviewed(EARLIER, [PROGRAM], review)
    assert shown(LATER)[0].examples == ()


def test_a_correction_shows_the_rival_that_was_right_and_never_the_wrong_program(reviewed, shown):
    reviewed(EARLIER, ["result = 4 * 77", PROGRAM], {"decision": "correct", "answer": "$7.40"})
    _, sent = shown(LATER)
    assert (PROGRAM in sent, "4 * 77" in sent) == (True, False)


def test_a_correction_with_no_right_program_gives_its_answer_and_note(reviewed, shown):
    review = {"decision": "correct", "answer": "7.40", "note": "It is 1.85 a kilo."}
    reviewed(EARLIER, ["result = 4 * 77"], review)
    _, sent = shown(LATER)
    assert ("Answer: 7.40" in sent, "1.85 a kilo" in sent, "4 * 77" in sent) == (True, True, False)


def test_a_tables_example_needs_its_columns_and_sends_no_cell_when_told(reviewed, shown, tmp_path):
    (may := tmp_path / "may.csv").write_text("payee,net\nZebulon,5\nAcme,7\n")
    (june := tmp_path / "june.csv").write_text("payee,net,vat\nZebulon,6,1\n")
    (other := tmp_path / "other.csv").write_text("payee,gross\nAcme,6\n")
    question, program = (
        "What did we pay the landlord?",
        "result = df[df.payee == 'Zebulon'].net.sum()",
    )
    run_id = reviewed(question, [program], {"decision": "approve"}, data=may)
    assert shown(question, "result = len(df)", data=june)[0].examples == (run_id,)
    assert shown(question, "result = len(df)", data=other)[0].examples == ()
    assert shown(question)[0].examples == ()
    assert "Zebulon" not in shown(question, "result = len(df)", data=june, schema_only=True)[1]
