"""Each feature through the library, the command and HTTP, beside the plain way of doing the same.

    python benchmarks/corners.py [WORD ...]    (only the features that have one of the words)

A command is set beside a Python script, and the library and HTTP beside the same lines in a process
that has already imported pandas. Each file is read afresh. Figures are medians of three.
"""

import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
import numpy as np
import pandas as pd
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

import workings

ROUNDS = 3
COMMAND = str(Path(sys.executable).with_name("workings"))
SUM = "result = df[df['Region'] == 'West']['Revenue'].sum()"
QUERY = "SELECT sum(Revenue) FROM df WHERE Region = 'West'"
# With the rows of each format's large file, and how pandas writes and reads it.
FORMATS = {
    "csv": (1_000_000, "to_csv", "read_csv({!r})"),
    "parquet": (1_000_000, "to_parquet", "read_parquet({!r})"),
    "json": (100_000, "to_json", "read_json({!r})"),
    "xlsx": (60_000, "to_excel", "read_excel({!r}, engine='calamine')"),
    "html": (5_000, "to_html", "read_html({!r})[0]"),
}


@dataclass
class Feature:
    name: str
    plain: str
    library: Callable[[], object]
    command: list[str] | None
    http: Callable[[], object] | None
    reads_afresh: bool = False


class Api:
    def __init__(self, client: httpx2.Client) -> None:
        self.client = client

    def get(self, path: str) -> None:
        self.client.get(f"/v1/{path}").raise_for_status()

    def post(self, path: str, **body: object) -> dict:
        reply = self.client.post(f"/v1/{path}", json=body).raise_for_status().json()
        assert not reply.get("error"), reply["error"]
        return reply

    def upload(self, name: str, path: str = "files") -> str:
        files = {"file": (name, Path(name).read_bytes())}
        return self.client.post(f"/v1/{path}", files=files).raise_for_status().json().get("id")

    def summed(self, name: str) -> None:
        self.post("exec", program=SUM, data=[upload := self.upload(name)])
        self.client.delete(f"/v1/files/{upload}").raise_for_status()


def sales(rows: int, form: str) -> str:
    random, name = np.random.default_rng(rows), f"sales{rows}.{form}"
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(random.integers(0, 365, rows), "D")
    columns = {
        "Order": np.arange(rows),
        "Date": days.strftime("%Y-%m-%d"),
        "Region": random.choice(["North", "South", "East", "West"], rows),
        "Customer": [f"Customer {n}" for n in random.integers(0, 5000, rows)],
        "Units": random.integers(1, 50, rows),
        "Revenue": random.integers(100, 500_000, rows) / 100,
    }
    options = {"orient": "records"} if form == "json" else {"index": False}
    if not Path(name).exists():
        getattr(pd.DataFrame(columns), FORMATS[form][1])(name, **options)
    return name


def answered(solver: workings.Solver, *program: str, **options: object) -> workings.Run:
    run = solver.execute(*program, **options)
    assert run.answer, run.error
    return run


def reading(solver: workings.Solver, api: Api) -> Iterator[Feature]:
    for form, (large, _, read) in FORMATS.items():
        for rows in (200, large):
            file = sales(rows, form)
            yield Feature(
                f"a sum over {rows:,} rows of {form}",
                f"import pandas\ndf = pandas.{read.format(file)}\n{SUM}",
                partial(answered, solver, SUM, data=file),
                ["exec", "sum.py", "--data", file],
                partial(api.summed, file),
                reads_afresh=True,
            )


def after_reading(solver: workings.Solver, api: Api) -> Iterator[Feature]:
    for rows in (200, 1_000_000):
        file = sales(rows, "csv")
        uploads, frame = [api.upload(file)], f"import pandas\ndf = pandas.read_csv({file!r})\n"
        run, served = answered(solver, SUM, data=file), api.post("exec", program=SUM, data=uploads)
        solver.save_recipe(recipe := f"{rows}.toml", [run.id])
        yield Feature(
            f"a query over {rows:,} rows",
            f"import duckdb\nduckdb.sql({QUERY.replace('df', repr(file))!r}).fetchall()",
            partial(answered, solver, QUERY, language="sql", data=file),
            ["exec", "sum.sql", "--data", file],
            partial(api.post, "exec", program=QUERY, language="sql", data=uploads),
        )
        yield Feature(
            f"a page of the rows behind a sum over {rows:,}",
            f"{frame}df[df['Region'] == 'West'].head(100).to_json()",
            partial(solver.source_rows, run.id, limit=100),
            ["runs", "rows", run.id, "--limit", "100"],
            partial(api.get, f"runs/{served['id']}/rows?limit=100"),
        )
        yield Feature(
            f"all the rows behind a sum over {rows:,}",
            f"{frame}df[df['Region'] == 'West'].to_dict('records')",
            partial(solver.source_rows, run.id),
            ["runs", "rows", run.id, "--output", "out.csv"],
            None,
        )
        yield Feature(
            f"a recipe over {rows:,} rows",
            frame + SUM,
            partial(solver.run_recipe, recipe, data=file),
            ["recipe", "run", recipe, "--data", file],
            partial(api.post, "recipes/run", recipe=Path(recipe).read_text(), data=uploads),
        )
        yield Feature(
            f"a workbook of a sum over {rows:,} rows",
            f"{frame}df[df['Region'] == 'West'].head(10_000).to_excel('out.xlsx')",
            partial(solver.save, run, "out.xlsx"),
            ["runs", "export", run.id, "--output", "out.xlsx"],
            partial(api.get, f"runs/{served['id']}/answer.xlsx"),
        )


def documents(solver: workings.Solver, api: Api) -> Iterator[Feature]:
    for pages in (2, 200):
        with PdfPages(file := f"lease{pages}.pdf") as pdf:
            for page in range(pages):
                lines = (f"Clause {page}.{n}: a fee of {page * n} is due." for n in range(30))
                (figure := Figure()).text(0.1, 0.05, "\n".join(lines), size=8)
                pdf.savefig(figure)
        yield Feature(
            f"a document of {pages} pages",
            "import pypdfium2\n"
            f"[page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument({file!r})]",
            partial(read_anew, solver.read_document, file),
            None,
            partial(read_anew, partial(api.upload, path="documents"), file),
        )


def read_anew(read: Callable[[str], object], file: str) -> None:
    """A text is remembered by its file's checksum."""
    with Path(file).open("ab") as end:
        end.write(b"\n")
    read(file)


def without_data(solver: workings.Solver, api: Api) -> Iterator[Feature]:
    quote = solver.function("functions/quote.toml")
    yield Feature(
        "arithmetic",
        "6 * 7",
        partial(answered, solver, "6 * 7", language="expression"),
        ["calc", "6*7"],
        partial(api.post, "exec", program="6 * 7", language="expression"),
    )
    yield Feature(
        "a function",
        "3 * 19.99",
        partial(quote, quantity=3),
        ["recipe", "run", "functions/quote.toml", "--set", "quantity=3"],
        partial(api.post, "functions/quote", quantity=3),
    )


def history(solver: workings.Solver, api: Api) -> Iterator[Feature]:
    path = solver.store.database.path
    select = f"import sqlite3\nsqlite3.connect({str(path)!r}).execute('SELECT id FROM runs %s')"
    for runs in (200, 50_000):
        with closing(sqlite3.connect(path)) as store, store:
            held, *first = store.execute("SELECT count(*), * FROM runs").fetchone()
            copies = ((f"{n:012x}", *first[1:]) for n in range(held, runs))
            store.executemany(f"INSERT INTO runs VALUES ({','.join('?' * len(first))})", copies)
        yield Feature(
            f"history of {runs:,} runs",
            select % "ORDER BY rowid DESC LIMIT 20" + ".fetchall()",
            solver.store.summaries,
            ["runs", "list"],
            partial(api.get, "runs"),
        )
        yield Feature(
            f"a search of {runs:,} runs",
            select % 'WHERE question LIKE "%walrus%"' + ".fetchall()",
            partial(solver.store.summaries, search="walrus"),
            None,
            partial(api.get, "runs?search=walrus"),
        )


@contextmanager
def serving() -> Iterator[Api]:
    command = [COMMAND, "serve", "--port", "0", "--open-access", "--functions", "functions"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr if "http://" in line)
            address = next(word for word in line.split() if word.startswith("http://"))
            with httpx2.Client(base_url=address.rstrip("/."), timeout=600) as client:
                yield Api(client)
        finally:
            server.terminate()


def seconds(work: Callable[[], object], feature: Feature) -> float:
    times = []
    for _ in range(ROUNDS + 1):
        for made in Path().glob("out.*"):
            made.unlink()
        if feature.reads_afresh:
            shutil.rmtree("home/parsed", ignore_errors=True)
        # The sandbox readies its next process between calls, as it would while a model writes.
        time.sleep(0.1)
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])


def report(feature: Feature) -> None:
    def beside(work: Callable[[], object], plain: float) -> str:
        taken = seconds(work, feature)
        # Beside a few microseconds, a ratio says nothing.
        return f"{taken * 1000:,.1f} ms" + f", {taken / plain:.1f}×" * (plain > 1e-4)

    def started(*words: str) -> Callable[[], object]:
        return partial(subprocess.run, words, check=True, capture_output=True)

    plain = seconds(partial(exec, compile(feature.plain, "plain", "exec"), {}), feature)
    script = seconds(started(sys.executable, "-I", "-c", feature.plain), feature)
    command = beside(started(COMMAND, *feature.command), script) if feature.command else ""
    http = beside(feature.http, plain) if feature.http else ""
    cells = feature.name, beside(feature.library, plain), command, http
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    with TemporaryDirectory() as folder, chdir(folder):
        os.environ["WORKINGS_HOME"] = f"{folder}/home"
        Path("sum.py").write_text(SUM)
        Path("sum.sql").write_text(QUERY)
        Path("functions").mkdir()
        with workings.Solver() as solver:
            run = answered(solver, "quantity = 12\nresult = quantity * 19.99")
            solver.function(run.id).save("functions/quote.toml")
            print("| feature | library | command | HTTP |\n| --- | --- | --- | --- |")
            with serving() as api:
                for features in (without_data, reading, after_reading, documents, history):
                    for feature in features(solver, api):
                        if any(word in feature.name for word in sys.argv[1:] or [""]):
                            report(feature)


if __name__ == "__main__":
    main()
