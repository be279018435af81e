"""Lasting definitions reach the model, and show among a run's assumptions."""

import pytest

import workings
from workings.testing import ScriptedModel

YEAR, NET, VAT = "Our year starts in April.", "Revenue is net of refunds.", "VAT is 17.5%."


@pytest.fixture
def sales(tmp_path):
    (path := tmp_path / "sales.csv").write_text("region,amount\nNorth,120\nSouth,80\n")
    return path


def test_definitions_come_from_the_settings_file_and_from_beside_the_data(
    sales, tmp_path, monkeypatch
):
    model = ScriptedModel.writing("result = df['amount'].sum()")
    options = {"data": sales, "model": model, "strategy": "program", "samples": 1}
    plain = workings.ask("What is the revenue?", **options)
    (tmp_path / "settings.toml").write_text(f'definitions = ["{YEAR}"]')
    monkeypatch.setenv("WORKINGS_CONFIG", str(tmp_path / "settings.toml"))
    (tmp_path / "definitions.txt").write_text(f"\ufeff# Agreed\r\n\r\n{NET}\r\n{YEAR}", "utf-8")
    (tmp_path / "sales.definitions.txt").write_text(VAT)
    (tmp_path / "costs.definitions.txt").write_text("Costs include freight.")

    run = workings.ask("What is the revenue?", **options)

    assert run.assumptions == (YEAR, NET, VAT)
    assert f"- {YEAR}\n- {NET}\n- {VAT}\n\n" in model.requests[-1].messages[-1].content
    assert run.confidence == plain.confidence
    with workings.Solver() as solver:
        assert solver.replay(run.id).assumptions == run.assumptions


def test_a_number_from_a_definition_is_grounded(solver):
    model = ScriptedModel.writing("vat_rate = 0.2375\nresult = 240 * vat_rate")
    run = solver.ask("What is the levy on $240?", model=model, definitions="The levy is 23.75%.")
    assert (run.answer.value, run.findings) == (57, ())


def test_a_link_beside_the_data_is_not_sent_to_the_model(solver, sales, tmp_path):
    (tmp_path / "private").write_text("a private line")
    (tmp_path / "definitions.txt").symlink_to(tmp_path / "private")
    model = ScriptedModel.writing("result = len(df)")
    with pytest.raises(workings.InputError, match="is a link"):
        solver.ask("How many rows?", data=sales, model=model)
    assert not model.requests
