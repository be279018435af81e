"""Generated programs and queries, against plain execution and against exact fractions."""

import math
import operator
import random
from fractions import Fraction

import duckdb
import pandas as pd
import pytest

import workings
from workings.languages.python.frames import watcher
from workings.languages.python.noise import frames
from workings.languages.python.patches import missing
from workings.testing import ScriptedModel

RELATIONS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}


def ledger(seed):
    """Rows that often balance, in which `r` has more places than the others."""
    pick = random.Random(seed)
    rows = []
    for _ in range(24):
        a, b = (Fraction(pick.randint(-300, 900) * pick.choice([1, 5, 10]), 100) for _ in "ab")
        c = pick.choice([a + b, a - b, a * 3, b])
        rows.append({"a": a, "b": b, "c": c, "r": Fraction(pick.randint(1, 99), 10_000)})
    return rows, pd.DataFrame(rows).astype(float)


def formula(pick, depth=2):
    if not depth:
        return pick.choice("aabbccr")
    left = formula(pick, depth - 1)
    if pick.random() < 0.3:
        return f"({left} {pick.choice(['* 3', '* 0.5', '* 1.1', '/ 4', '* 100'])})"
    return f"({left} {pick.choice('+-')} {formula(pick, pick.randrange(depth))})"


def exactly(text, rows):
    text = text.replace("0.5", "F('0.5')").replace("1.1", "F('1.1')")
    return [eval(text, {"F": Fraction}, row) for row in rows]


def half_up(number):
    return math.floor(abs(number) * 100 + Fraction(1, 2)) * (1 if number > 0 else -1) / 100


def questions(seed, rows):
    """Each as its exact answer, its SQL, and ways to write it in Python."""
    pick = random.Random(seed)
    for _ in range(6):
        x, y = formula(pick), pick.choice(["c", "(a + b)", "(0 * a)", formula(pick, 1)])
        xs, ys, sign = exactly(x, rows), exactly(y, rows), pick.choice(list(RELATIONS))
        yield (
            sum(map(RELATIONS[sign], xs, ys)),
            f"SELECT count(*) FROM df WHERE {x} {sign} {y}",
            f"({x} {sign} {y}).sum()",
            f"len(df.query('{x} {sign} {y}'))",
            f"sum({x} {sign} {y} for a, b, c, r in df.values.tolist())",
            f"(lambda a, b, c, r: {x} {sign} {y})(*df.values.T).sum()",
        )
        yield (
            float(sum(Fraction(str(half_up(one))) for one in xs)),
            f"SELECT sum(round({x}, 2)) FROM df",
            f"{x}.round(2).sum()",
            f"sum(round({x}, 2) for a, b, c, r in df.values.tolist())",
        )
        yield (
            sum(math.floor(one * 10) for one in xs),
            f"SELECT sum(floor({x} * 10)) FROM df",
            f"np.floor({x} * 10).sum()",
            f"({x} // 0.1).sum()",
        )
        yield sum(int(one * 100) for one in xs), None, f"({x} * 100).astype(int).sum()"
        yield (
            len(set(xs + ys)),
            f"SELECT count(*) FROM (SELECT {x} FROM df UNION SELECT {y} FROM df)",
            f"pd.concat([{x}, {y}]).nunique()",
            f"len(pd.concat([{x}, {y}]).to_frame('k').groupby('k').size())",
        )
        yield (
            sum(one == other for one in xs for other in ys),
            f"SELECT count(*) FROM (SELECT {x} k FROM df) JOIN (SELECT {y} k FROM df) USING (k)",
            f"len({x}.to_frame('k').merge({y}.to_frame('k')))",
        )
        total = float(sum(xs) - sum(ys))
        yield total, f"SELECT sum({x}) - sum({y}) FROM df", f"{x}.sum() - {y}.sum()"


def ask(solver, program, language="python", **options):
    model = ScriptedModel(f"```{language}\n{program}\n```")
    strategy = "sql" if language == "sql" else "program"
    return solver.ask("Compute it.", model=model, strategy=strategy, repairs=0, **options)


def value(solver, program, language="python", **options):
    run = ask(solver, program, language, **options)
    assert run.leading_answer, run.error
    return run.leading_answer.value


def each(solver, expressions, table):
    opening = "import random\nimport numpy as np\nimport pandas as pd\n"
    opening += "a, b, c, r = df.a, df.b, df.c, df.r\n"
    program = opening + "result = [\n" + "".join(f"{one},\n" for one in expressions) + "]"
    return program, value(solver, program, data=table)


@pytest.mark.parametrize("seed", range(4))
def test_what_shows_is_what_fractions_give(solver, seed):
    rows, table = ledger(seed)
    asked = list(questions(seed, rows))
    programs = {way: exact for exact, _, *ways in asked for way in ways}
    assert dict(zip(programs, each(solver, programs, table)[1], strict=True)) == programs
    queries = {query: exact for exact, query, *_ in asked if query}
    together = "SELECT " + ", ".join(f"({query}) AS q{n}" for n, query in enumerate(queries))
    (found,) = value(solver, together, "sql", data=table).rows
    assert dict(zip(queries, found, strict=True)) == queries


STEPS = [
    "{}.diff(axis=1)",
    "{}.cumsum(axis=1)",
    "({} * pd.Series(dict(r=1.1, c=1.25, b=3, a=0.07)))",
    "{}.__imul__(pd.Series(dict(r=1.1, c=1.25, b=3, a=0.07)))",
    "({} / 7)",
    "({} * 1e-9)",
    "np.log1p({}.abs())",
    "{}.rolling(3).mean()",
    "{}.groupby(np.arange(24) % 5).transform('sum')",
    "{}.sub(df.r, axis=0)",
    "{}.clip(upper=df.r, axis=0)",
]
CLAUSES = ["least({}, r)", "CASE WHEN r > 0.005 THEN {} ELSE r END", "coalesce({}, 0.00471) / 7"]


@pytest.mark.parametrize("seed", range(3))
def test_arithmetic_is_what_plain_execution_gives(solver, seed):
    pick, (_, table) = random.Random(seed), ledger(seed)
    chains = [
        pick.choice(STEPS).format(pick.choice(STEPS).format("df.copy()"))
        + f".{pick.choice(['sum', 'median', 'max', 'std'])}().fillna(0).to_dict()"
        for _ in range(20)
    ]
    program, found = each(solver, chains, table)
    exec(program, plain := {"df": table})
    for chain, ours, theirs in zip(chains, found, plain["result"], strict=True):
        assert list(ours) == list(theirs), chain
        assert ours == pytest.approx(theirs, rel=1e-11, abs=1e-13 * ("1e-9" not in chain)), chain
    totals = (
        f"{pick.choice(['sum', 'median', 'min'])}({pick.choice(CLAUSES).format(formula(pick))})"
        for _ in range(12)
    )
    query = " UNION ALL ".join(f"SELECT {n} n, {one} FROM df" for n, one in enumerate(totals))
    expected = duckdb.from_df(table).query("df", query).fetchall()
    found = value(solver, query, "sql", data=table).rows
    assert dict(found) == pytest.approx(dict(expected), rel=1e-11, abs=1e-13)


COUNTS = pd.DataFrame({"k": ["a", "a"], "n": [2**62, 2**62 + 1], "m": [100, 3]})


@pytest.mark.parametrize(
    "program",
    [
        "df['n'] *= df['m']\nresult = df.n[0]",
        "result = df[['n', 'm']] * 4",
        "result = df.n.sum()",
        "result = df.sum()",
        "result = df.n.cumsum()",
        "result = df.n.prod()",
        "result = df.n @ df.m",
        "result = df.groupby('k').n.sum()",
        "result = df.eval('n * m')",
        "result = df.m.astype('int8') * 2",
        "result = df.m.astype('uint8') - 4",
        "result = df.n.astype('int32')",
        "result = (df.n * 4.0).astype(int)",
        "x = df.n.to_numpy().copy()\nx *= 4\nresult = x",
        "result = df.n.values.sum()",
        "result = sum(df.n.values)",
        "result = df.n[0] * df.m[0]",
        "import numpy as np\nresult = np.prod(range(1, 30))",
        "import numpy as np\nresult = np.dot(df.n, df.m)",
        "import numpy as np\nresult = 2 ** np.arange(70)",
    ],
)
def test_an_integer_that_wraps_round_is_no_answer(solver, program):
    assert "too large for" in ask(solver, program, data=COUNTS).error.message


def test_large_integers_that_fit_are_left_alone(solver):
    program = "result = [df.n[1] - df.n[0], df.n.diff()[1], (df.n - df.m)[0], df.n.mean() > 0]"
    assert value(solver, program, data=COUNTS) == [1, 1, 2**62 - 100, True]


@pytest.mark.parametrize("sandbox", ["native", "monty"])
def test_a_tool_is_passed_no_noise(sandbox):
    def shown(first: float, second: float) -> str:
        """Both, in full."""
        return f"{first!r} {second!r}"

    with workings.Solver(samples=1, sandbox=sandbox, store=False) as solver:
        program = "result = shown(0.1 + 0.2, second=1000000.10 - 1000000)"
        assert value(solver, program, tools=[shown]) == "0.3 0.1"


@pytest.fixture(scope="module", params=["native", "monty"])
def without_fractions(request):
    """Runs a program in which floats stay floats, over `amounts`, of which two differ by noise."""
    opening = "import random\n" * (request.param == "native") + "amounts = [0.1 + 0.2, 0.3, 0.5]\n"
    with workings.Solver(samples=1, sandbox=request.param, store=False) as solver:
        yield lambda program: ask(solver, opening + program)


@pytest.mark.parametrize(
    "program",
    [
        "d = {}\nfor one in amounts:\n    d[one] = 1\nresult = len(d)",
        "d = {}\nfor one in amounts:\n    d.setdefault(('fee', one), [])\nresult = len(d)",
        "from collections import defaultdict\nd = defaultdict(list)\n"
        "for one in amounts:\n    d[one].append(1)\nresult = len(d)",
        "s = set()\nfor one in amounts:\n    s.add(one)\nresult = len(s)",
        "result = len({one: 1 for one in amounts})",
        "result = len(dict(zip(amounts, 'abc')))",
        "result = len(dict.fromkeys(amounts))",
        "d = {one: 0 for one in amounts[1:]}\nd[amounts[0]] = 1\nresult = len(d)",
        "result = {0.3: 7}.get(amounts[0], 0)",
    ],
)
def test_keys_that_differ_only_by_noise_give_no_answer(without_fractions, program):
    assert "differ only by floating-point noise" in without_fractions(program).error.message


@pytest.mark.parametrize("sandbox", ["native", "monty"])
def test_a_session_takes_the_program_that_rounds_its_keys(sandbox):
    program = "import random\n" * (sandbox == "native") + "result = len({%s: 1 for x in %s})"
    model = ScriptedModel.writing(
        *(program % (k, "(0.1 + 0.2, 0.3)") for k in ("x", "round(x, 2)"))
    )
    with workings.Solver(model, samples=1, sandbox=sandbox, store=False) as solver:
        assert solver.session().ask("How many different amounts?").answer.value == 1


def test_a_list_counts_what_differs_only_by_noise(without_fractions):
    program = (
        "result = [amounts.count(one) for one in (0.3, 0.5, 0.3001)] + ['aba'.count('aba'[0])]"
    )
    assert without_fractions(program).answer.value == [2, 1, 0, 2]


def test_other_keys_are_left_as_they_are(without_fractions):
    program = """\
totals, rounded = {('fee', amounts[0]): 0, ('tax', 0.3): 0}, {}
for one in (0.1 * 7, 0.1 * 7, 0.7001):
    totals[one] = totals.get(one, 0) + 1
for one in amounts:
    rounded[round(one, 2)] = 1
totals[0.1 * 7] += 1
result = [len(totals), totals[0.1 * 7], len(rounded), len(set(amounts))]"""
    assert without_fractions(program).answer.value == [4, 3, 2, 2]


def test_a_key_that_was_merged_is_found_from_each_row_that_made_it(solver):
    table = pd.DataFrame({"a": [0.1, 0.3, 0.5], "b": [0.2, 0, 0]})
    program = """\
import pandas as pd
amounts = df.a + df.b
places = {amount: at for at, amount in enumerate(amounts.unique())}
found = [amounts.map(places), amounts.replace(places), pd.Index(amounts).map(places), amounts]
amounts.replace(places, inplace=True)
result = [list(one) for one in found]"""
    assert value(solver, program, data=table) == [[0, 0, 1]] * 4


def test_the_rows_counted_are_those_that_the_query_kept(solver):
    table = pd.DataFrame({"a": [0.1, 0.5], "b": [0.2, 0.5], "c": [0.3, 0.3]})
    run = ask(solver, "SELECT count(*) FROM df WHERE a + b = c", "sql", data=table)
    assert "kept 1 of 2 rows" in [step.text for step in run.row_steps]


def test_every_hook_is_in_the_installed_pandas(monkeypatch):
    hooks = [*frames.HOOKS, *watcher.HOOKS]
    assert missing(hooks) == []
    monkeypatch.delattr(pd.DataFrame, "_set_item")
    assert missing(hooks) == ["pandas.DataFrame._set_item"]


def test_cents_are_exact_beside_random(solver):
    assert value(solver, "import random\nresult = 0.1 + 0.2 == 0.3") is True


def test_a_method_of_a_ufunc_is_left_as_it_is(solver):
    program = "import numpy as np\nd = np.arange(1, 7)\nresult = (np.add.outer(d, d) == 7).sum()"
    run = solver.ask("How many throws of two dice make 7?", model=ScriptedModel.writing(program))
    assert run.answer.value == 6
