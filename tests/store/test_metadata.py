"""A caller's labels on runs, owners, and a store in a folder of the caller's choice."""

from contextlib import closing
from functools import partial

import pytest

import workings
from workings.testing import ScriptedModel


def test_labels_are_stored_found_and_kept_from_the_model():
    model = ScriptedModel.writing("result = 6 * 7")
    with workings.Solver(model, strategy="program", samples=1, metadata={"app": "shop"}) as solver:
        run = solver.ask("What is 6 times 7?", metadata={"buyer": "Zoë 100%", "rush": True})
        other = solver.execute("1", language="expression", metadata=["buyer=Al"])
        again = solver.replay(run.id)

        def found(**labels):
            return [one.id for one in solver.store.summaries(metadata=labels)]

        labels = {"app": "shop", "buyer": "Zoë 100%", "rush": True}
        assert run.metadata == solver.store.get(run.id).metadata == again.metadata == labels
        assert solver.store.summaries(1)[0].metadata == labels
        assert found(app="shop") == [again.id, other.id, run.id]
        assert found(buyer="Zoë 100%", rush="true") == [again.id, run.id]
        assert found(buyer="Zo%") == found(buyer="Al", rush=True) == []
    assert "Zoë" not in model.sent


@pytest.mark.parametrize(
    "labels",
    [{"a": object()}, {"a": float("nan")}, {"a": "x" * 9_000}, {"a": "\ud800"}, {"": 1}, "a", 5],
)
def test_labels_that_cannot_be_stored_are_refused(labels):
    with pytest.raises(workings.InputError, match="metadata"):
        workings.calc("1 + 1", metadata=labels)


@pytest.mark.parametrize("form", [str, lambda path: path])
def test_a_solver_keeps_its_runs_in_the_folder_given(tmp_path, home, form):
    with workings.Solver(store=form(tmp_path / "mine")) as solver:
        run = solver.execute("6 * 7", language="expression")
        with pytest.raises(workings.InputError, match="given once"):
            solver.execute("1", language="expression", store=tmp_path / "other")
    with closing(workings.Store(tmp_path / "mine")) as store:
        assert store.get(run.id).answer.value == 42
    assert not home.exists()


def test_the_start_of_an_id_is_sought_among_an_owners_runs_alone():
    with closing(workings.Store()) as store:
        ann, bob = store.for_owner("ann"), store.for_owner("bob")
        ann.begin("abc111", "Ann's")
        bob.begin("abc222", "Bob's")
        assert (ann.resolve("abc"), bob.resolve("abc")) == ("abc111", "abc222")
        reject = partial(bob.add_review, review=workings.Review(decision="reject"))
        for reach in (bob.get, bob.events, bob.review, bob.delete, reject):
            with pytest.raises(workings.InputError, match="There is no run"):
                reach("abc1")
        with pytest.raises(workings.InputError, match="no other's"):
            bob.for_owner("ann")
