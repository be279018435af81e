import pytest

from tests.cli.command import Command
from workings.testing import ScriptedModel

JUNE = """\
Invoice,Date,Region,Amount,Memo
A-101,02/06/2025,North,120.10,Zebrafish tank
A-102,17/06/2025,South,80.20,Quince jam
A-103,25/06/2025,North,30.30,Walnut oil
A-104,30/06/2025,South,700.40,Yarrow tea
"""
JULY = """\
Invoice,Date,Region,Amount,Memo
A-201,01/07/2025,North,10.10,Aniseed
A-202,02/07/2025,South,200.20,Barley
A-203,03/07/2025,North,300.30,Cumin
A-204,01/08/2025,South,5.00,Dill
"""


@pytest.fixture
def workings(tmp_path, monkeypatch, capsys):
    return Command(tmp_path, monkeypatch, capsys)


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(name, text):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def ask(solver, write):
    """The id of a run over June's file, whose model wrote this program."""
    june = write("june.csv", JUNE)

    def ask(question, program, **options):
        model = ScriptedModel.writing(program)
        return solver.ask(question, model=model, **{"data": june, "repairs": 0} | options).id

    return ask
