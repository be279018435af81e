"""Every setting, declared once. After a change here, run `scripts/generate`."""

from datetime import date
from pathlib import Path
from typing import Any, Literal

from workings.core import metadata as labels
from workings.core.read_options import Reading
from workings.core.setting import setting

Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Models:
    model: str = setting(
        "local",
        "local, local:REPO_OR_PATH, or openai:, openai-chat:, anthropic:, google:, bedrock: or "
        "openai-compatible: and a name.",
        also="Model",
    )
    base_url: str | None = setting(None, "The model's address.", "URL")
    fallback_model: str | None = setting(
        None, "Takes over when the first fails or abstains.", "MODEL", also="Model"
    )
    fallback_base_url: str | None = setting(None, "The fallback model's address.", "URL")
    panel: tuple[str, ...] = setting(
        (), "Another model, to take turns with the first.", "MODEL", also="Model"
    )
    concurrency: int = setting(8, "Requests at once.", ge=1, le=1024, flag=False)
    temperature: float | None = setting(
        None,
        "Default: 0 for a first attempt, 0.7 for later ones, and none for a reasoning model.",
        "T",
        ge=0,
        le=2,
        request="any",
    )
    max_tokens: int | None = setting(
        None, "Of one reply. Default: 400 local, 4096 remote, more for a reasoning model.", ge=1
    )
    reasoning_effort: Effort | None = setting(
        None, "How hard a remote model thinks. Default: its vendor's.", "LEVEL"
    )
    cache: bool = setting(False, "Reuse stored replies to identical requests.")
    gpu: bool = setting(True, "Run the embedded model on a GPU, if its engine finds one.")


class Solving:
    strategy: str = setting(
        "auto",
        "auto, expression, program, planned, lifted, symbolic, least-to-most, agent, sql, formula, "
        "hosted, cot or direct.",
        "NAME",
        request="any",
    )
    pack: str | None = setting(
        None, "The prompt pack. Default: picked from the question.", "NAME_OR_FILE"
    )
    samples: int | None = setting(
        None, "At most this many candidates. Default: 5 for most.", ge=1, le=100, request="at most"
    )
    early_stop: bool = setting(True, "Stop once candidates agree.", request="any")
    repairs: int = setting(2, "Repair rounds for each candidate.", ge=0, le=20, request="at most")
    max_steps: int = setting(6, "For agent and least-to-most.", ge=1, le=50, request="at most")
    min_confidence: float = setting(
        0, "Abstain below this confidence.", "P", ge=0, le=1, request="at least"
    )
    review_above: float | None = setting(
        None, "Hold an answer of this size or more for review.", "AMOUNT", ge=0, request="at most"
    )
    judge: bool = setting(False, "Have the model judge each step.", request="any", also="Judge")
    learn: bool = setting(False, "Show the model like questions that you approved or corrected.")
    effects: bool = setting(True, "Make the winning program's calls to tools that have effects.")
    explain: bool = setting(False, "Add the answer in words.", request="any")
    schema_only: bool = setting(False, "Send the model no cell's value.", request="at least")
    allow_import: tuple[str, ...] = setting((), "Let programs import this.", "MODULE", words=True)
    deny_import: tuple[str, ...] = setting((), "Take this off the allowlist.", "MODULE", words=True)
    definitions: tuple[str, ...] = setting(
        (), "What a term means to you, sent with each question.", "TEXT"
    )


class Budgets:
    max_calls: int | None = setting(None, "Model calls for one question.", ge=0, request="at most")
    max_total_tokens: int | None = setting(
        None, "Tokens in and out for one question.", ge=0, request="at most"
    )
    max_seconds: float | None = setting(
        None, "Time for one question.", "SECONDS", ge=0, request="at most"
    )
    max_cost: float | None = setting(
        None, "US dollars for one question.", "USD", ge=0, request="at most"
    )
    max_tool_calls: int = setting(100, "Distinct tool calls for one question.", ge=0, flag=False)


class Backend:
    sandbox: str | None = setting(
        None, "native, container or monty. Default: the strongest here.", "NAME"
    )
    sandbox_runtime: str | None = setting(None, "A container's runtime, such as runsc.", "RUNTIME")


class ProgramLimits:
    timeout: float = setting(10, "For one program.", "SECONDS", gt=0, le=86_400, request="at most")
    memory: int = setting(1024, "For one program.", "MB", gt=0, le=2**24, request="at most")


class Programs:
    seed: int | None = setting(
        None, "For sampling and programs' random numbers.", ge=0, le=2**31 - 1, request="any"
    )
    today: date | None = setting(
        None, "The date that programs see as `today`.", "YYYY-MM-DD", request="any"
    )
    artifacts_dir: Path | None = setting(None, "Where to save charts and other files.", "DIR")


class Storing:
    store: bool = setting(True, "Keep the run in the audit trail.", also="str | PathLike[str]")
    metadata: dict[str, Any] = setting(
        {}, "A label to store with the run.", "NAME=VALUE", check=labels.checked, request="any"
    )


class Databases:
    table: tuple[str, ...] = setting((), "A table or view of a postgresql:// address.", "NAME")


GROUPS = (Models, Solving, Budgets, Backend, ProgramLimits, Programs, Storing, Reading, Databases)
