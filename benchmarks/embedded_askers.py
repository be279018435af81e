"""One library, answering a line of JSON for each line that `embedded.py` sends.

It runs in that library's own environment, so it imports nothing else of the project's.
"""

import json
import os
import secrets
import socket
import subprocess
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path

Ask = Callable[[str, str | None], object]
WORKINGS = [sys.executable, "-m", "workings"]
MODEL = {"api_base": os.environ.get("ENGINE"), "api_key": "none"}


def report(**facts: object) -> None:
    print(json.dumps(facts, default=str), file=DRIVER, flush=True)


def workings() -> Ask:
    import workings

    solver = workings.Solver()

    def tell(event) -> None:
        if event.type == "progress" and event.task.startswith("Reading") and event.total:
            if event.done == event.total:
                report(read=event.total)
        elif event.type == "proposed" and event.candidate.answer:
            report(figure=True)

    def ask(question: str, table: str | None) -> object:
        run = solver.ask(question, data=table, on_event=tell)
        attempts = [
            {"strategy": one.strategy, "answer": one.answer and one.answer.text[:80]}
            for one in run.candidates
        ]
        report(written=run.usage.output_tokens, attempts=attempts)
        return run.answer and run.answer.text

    return ask


def command() -> Ask:
    """Workings, in a new process for each question."""

    def ask(question: str, table: str) -> object:
        words = [*WORKINGS, "ask", question, "--data", table]
        return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=False).stdout.strip()

    return ask


def server() -> Ask:
    """Workings as its page calls it. A table is uploaded once."""
    import httpx2

    with socket.create_server(("127.0.0.1", 0)) as free:
        port, key = free.getsockname()[1], secrets.token_urlsafe()
    environment = os.environ | {"WORKINGS_API_KEY": key}
    subprocess.Popen([*WORKINGS, "serve", "--port", str(port)], env=environment)
    client = httpx2.Client(
        base_url=f"http://127.0.0.1:{port}/v1",
        headers={"Authorization": f"Bearer {key}"},
        transport=httpx2.HTTPTransport(retries=8),
        timeout=None,
    )

    @cache
    def uploaded(table: Path) -> str:
        return client.post("files", files={"file": (table.name, table.read_bytes())}).json()["id"]

    def ask(question: str, table: str) -> object:
        body = {"question": question, "data": [uploaded(Path(table))]}
        return (client.post("ask", json=body).json()["answer"] or {}).get("text")

    return ask


def with_columns(question: str, table: str) -> str:
    """What a user would add, where the library does not describe a table itself."""
    import pandas

    return f"{question}\nThe table's columns are {list(pandas.read_parquet(table).columns)}."


def smolagents() -> Ask:
    import pandas
    from smolagents import CodeAgent, OpenAIServerModel

    model = OpenAIServerModel("local", **MODEL)

    def ask(question: str, table: str | None) -> object:
        if table is None:
            return CodeAgent([], model).run(question)
        agent = CodeAgent([], model, additional_authorized_imports=["pandas", "numpy"])
        frame = {"df": pandas.read_parquet(table)}
        return agent.run(with_columns(question, table), additional_args=frame)

    return ask


def dspy() -> Ask:
    import dspy
    from dspy.primitives.local_interpreter import LocalInterpreter

    dspy.configure(lm=dspy.LM("openai/local", **MODEL))
    # Its default interpreter downloads pandas. This one has it, and starts sooner.
    solve = dspy.ProgramOfThought("question -> answer", interpreter_factory=LocalInterpreter)

    def ask(question: str, table: str | None) -> object:
        if table:
            question = f"{with_columns(question, table)}\nRead it with pandas from {table!r}."
        return solve(question=question).answer

    return ask


def pandasai() -> Ask:
    import pandas
    import pandasai
    from pandasai_litellm.litellm import LiteLLM

    pandasai.config.set({"llm": LiteLLM("openai/local", **MODEL)})

    def ask(question: str, table: str | None) -> object:
        reply = pandasai.DataFrame(pandas.read_parquet(table)).chat(question)
        return None if reply.type == "error" else reply.value

    return ask


if __name__ == "__main__":
    # Whatever a library or its programs print must not be taken for a reply.
    DRIVER = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    askers = (workings, command, server, smolagents, dspy, pandasai)
    ask = {one.__name__: one for one in askers}[sys.argv[1]]()
    report(answer="ready")
    for line in sys.stdin:
        try:
            answer = ask(**json.loads(line))
            report(answer=None if answer is None else str(answer)[:300])
        except Exception as error:
            report(answer=None, error=type(error).__name__)
