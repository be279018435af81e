import pytest

from workings import Solver
from workings.core.quoting import fenced
from workings.testing import ScriptedModel

FILES = {
    "loans": """\
loan,member,branch,taken_at,fee,deposit,refund,note,days,currency,year,late_rate
1,11,Quay,2024-05-01 09:00,10,5,,Repair of spine,9,EUR,2023,0.25
2,11,Quay,2024-05-31 16:30,20,,2,repair of cover,100,EUR,2024,0.5
3,12,QUAY,2024-06-01 08:00,40,6,1,Postage,not back,GBP,2024,0.25
4,13,Hill Street,2024-06-02 10:00,80,7,,,20,EUR,2024,0.75
5,99,,2024-06-03 11:00,160,8,3,Postage,30 or so,EUR,2025,0.5
6,11,Hill Street,2024-06-04 12:00,320,9,,Postage,7,EUR,2025,0.25
""",
    "members": """\
member,kind,rebate_rate,credit
11,adult,0.1,50
12,child,0.5,20
13,adult,0.2,70
14,child,0,5
""",
    "cards": """\
member,card,issued
11,red,2023
11,blue,2024
12,red,2024
13,red,2024
99,red,2024
""",
}


@pytest.fixture(scope="package")
def solver(tmp_path_factory):
    with Solver(store=False, cache=False, samples=1, repairs=0) as solver:
        yield solver


@pytest.fixture(scope="package")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    for name, text in FILES.items():
        (folder / f"{name}.csv").write_text(text)
    return [folder / f"{name}.csv" for name in FILES]


@pytest.fixture(scope="package")
def data(solver, paths):
    dataset = solver.load(paths)
    yield dataset
    dataset.close()


def language_of(program):
    return "sql" if program.startswith(("SELECT", "FROM", "WITH")) else "python"


@pytest.fixture
def execute(solver, data):
    return lambda program: solver.execute(program, language=language_of(program), data=data)


@pytest.fixture
def ask(solver, data):
    def ask(question, program, **options):
        language = language_of(program)
        model = ScriptedModel(fenced(program, language))
        strategy = "sql" if language == "sql" else "program"
        run = solver.ask(
            question, **{"data": data, "model": model, "strategy": strategy, **options}
        )
        assert run.leading_answer, run.error
        return run

    return ask
