"""The shared flags, in groups. Each has the name of the library's option."""

from pathlib import Path

from workings.cli.flag import flag

MODEL_FLAGS = {
    "model": flag(
        str,
        "local (default), local:REPO_OR_PATH, or openai:, openai-chat:, anthropic:, google:, "
        "bedrock: or openai-compatible: and a name.",
        metavar="MODEL",
    ),
    "base_url": flag(str, "The model's address.", metavar="URL"),
    "fallback_model": flag(str, "Takes over when the first fails or abstains.", metavar="MODEL"),
    "fallback_base_url": flag(str, "The fallback model's address.", metavar="URL"),
    "temperature": flag(float, "Default: 0 for a first attempt, 0.7 for later ones.", metavar="T"),
    "max_tokens": flag(int, "Of one reply. Default: 400 local, 4096 remote.", metavar="N"),
    "cache": flag(bool, "Reuse stored replies to identical requests.", "--cache/--no-cache"),
}
SOLVING_FLAGS = {
    "strategy": flag(
        str,
        "auto (default), expression, program, lifted, symbolic, least-to-most, agent, sql, hosted, "
        "cot or direct.",
        metavar="NAME",
    ),
    "pack": flag(
        str, "The prompt pack. Default: picked from the question.", metavar="NAME_OR_FILE"
    ),
    "samples": flag(
        int, "At most this many candidates. Default: 5, or 1 for agent and hosted.", metavar="N"
    ),
    "early_stop": flag(
        bool, "Stop once candidates agree (default).", "--early-stop/--no-early-stop"
    ),
    "repairs": flag(int, "Repair rounds for each candidate. Default: 2.", metavar="N"),
    "max_steps": flag(int, "For agent and least-to-most. Default: 6.", metavar="N"),
    "min_confidence": flag(float, "Abstain below this confidence.", metavar="P"),
    "judge": flag(bool, "Have the model judge each step.", "--judge/--no-judge"),
    "explain": flag(bool, "Add the answer in words.", "--explain/--no-explain"),
    "schema_only": flag(bool, "Send the model no cell's value.", "--schema-only/--no-schema-only"),
    "context": flag(list[Path], "Rules or a document in plain text. Repeatable.", metavar="FILE"),
    "allow_import": flag(list[str], "Let programs import this too. Repeatable.", metavar="MODULE"),
    "deny_import": flag(list[str], "Take this off the allowlist. Repeatable.", metavar="MODULE"),
}
BUDGET_FLAGS = {
    "max_calls": flag(int, "Model calls for one question.", metavar="N"),
    "max_total_tokens": flag(int, "Tokens in and out for one question.", metavar="N"),
    "max_seconds": flag(float, "Time for one question.", metavar="SECONDS"),
    "max_cost": flag(float, "US dollars for one question.", metavar="USD"),
}
BACKEND_FLAGS = {
    "sandbox": flag(
        str, "native, container or monty. Default: the strongest here.", metavar="NAME"
    ),
    "sandbox_runtime": flag(str, "The container's runtime, such as runsc.", metavar="RUNTIME"),
}
SANDBOX_FLAGS = BACKEND_FLAGS | {
    "timeout": flag(float, "For one program. Default: 10.", metavar="SECONDS"),
    "memory": flag(int, "For one program. Default: 1024.", metavar="MB"),
}
STORE_FLAGS = {
    "store": flag(bool, "Keep the run in the audit trail (default).", "--store/--no-store"),
}
PROGRAM_FLAGS = {
    "seed": flag(int, "For the model's sampling and programs' random numbers.", metavar="N"),
    "today": flag(str, "The date that programs see as `today`.", metavar="YYYY-MM-DD"),
    "artifacts_dir": flag(Path, "Where to save charts and other files.", metavar="DIR"),
}
DATA_FLAGS = {
    "data": flag(
        list[Path], "A table: CSV, Excel, Parquet, JSON and more. Repeatable.", metavar="FILE"
    ),
}
ASKING_FLAGS = (
    MODEL_FLAGS | SOLVING_FLAGS | BUDGET_FLAGS | SANDBOX_FLAGS | PROGRAM_FLAGS | STORE_FLAGS
)
