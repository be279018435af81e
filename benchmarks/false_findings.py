"""How often the review finds fault with a right program over a table.

    python benchmarks/false_findings.py examples/sales-questions.jsonl \\
        benchmarks/sales_programs.toml
    python benchmarks/false_findings.py dabench PROGRAMS.toml --data-dir FOLDER

The TOML file has a list of programs or queries under each question's id. Each is played as a
model's only reply and graded against the label, and only the right ones count.
"""

import argparse
import tomllib
from collections import Counter
from pathlib import Path

from workings import Solver
from workings.evaluation import load_task
from workings.prompts.fences import fenced
from workings.testing import ScriptedModel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("task")
    parser.add_argument("programs", type=Path)
    parser.add_argument("--data-dir")
    arguments = parser.parse_args()
    task = load_task(arguments.task, data_dir=arguments.data_dir)
    programs = tomllib.loads(arguments.programs.read_text())
    tally, datasets = Counter(), {}
    with Solver(store=False, cache=False, repairs=0, samples=1, timeout=60) as solver:
        for problem in (one for one in task.problems if one.id in programs):
            if problem.data not in datasets:
                datasets[problem.data] = solver.load(list(problem.data))
            for program in programs[problem.id]:
                is_sql = program.startswith(("SELECT", "WITH"))
                run = solver.ask(
                    problem.question,
                    data=datasets[problem.data],
                    model=ScriptedModel(fenced(program, "sql" if is_sql else "python")),
                    strategy="sql" if is_sql else "program",
                )
                answer = run.leading_answer
                is_right = bool(answer) and task.rule(answer.value, problem.target)
                tally.update(written=1, right=is_right, flagged=is_right and bool(run.findings))
                if any(step.operation == "uncounted" for step in run.row_steps):
                    print(f"{problem.id}: some steps were not counted")
                if not is_right:
                    given = answer.text[:60] if answer else run.error.message
                    print(f"{problem.id}: not right: {given}")
                for finding in run.findings if is_right else ():
                    print(f"{problem.id}: {finding.code}: {finding.message}")
    print(
        f"{tally['right']} of {tally['written']} programs are right, "
        f"and {tally['flagged']} of those have a finding."
    )


if __name__ == "__main__":
    main()
