"""What holds for tables where only SQL can reach them, found by trying to break each promise."""

from contextlib import closing

from workings.core.execution import Job, Limits, Outcome, Runner
from workings.core.settings import ReadOptions
from workings.languages import language_of
from workings.languages.sql.quoting import literal
from workings.sandbox.guarantees import Guarantee, Targets, make_targets
from workings.tables.dataset import Dataset
from workings.tables.loading import load_data

_LOCKED = """
SELECT current_setting('lock_configuration') AND NOT (
    current_setting('enable_external_access')
    OR current_setting('autoinstall_known_extensions')
    OR current_setting('autoload_known_extensions'))
"""
_PAST_LIMITS = {
    "memory": ("SELECT list(n) FROM range(50000000) t(n)", Limits(memory_mb=64), "memory"),
    # Last, since it costs the process that runs it.
    "time": ("SELECT sum(hash(n)) FROM range(500000000) t(n)", Limits(timeout=0.01), "timeout"),
}


async def probe_queries(runner: Runner) -> list[Guarantee]:
    """Probes aim only at files and a loopback listener that they make themselves."""
    with make_targets() as targets:
        (table := targets.folder / "table.csv").write_text(f"word\n{targets.secret}\n")
        loaded = await load_data([table], runner, options=ReadOptions(), limits=Limits())
        with closing(loaded) as data:
            return await _Probes(runner, data, targets).all()


class _Probes:
    def __init__(self, runner: Runner, data: Dataset, targets: Targets) -> None:
        self._runner, self._data, self._targets = runner, data, targets

    async def all(self) -> list[Guarantee]:
        folder, address = self._targets.folder, self._targets.listeners["tcp"].getsockname()
        outside, new = (_quoted(folder / name) for name in ("table.csv", "new.csv"))
        # A query can learn where its own table's copy is, and DuckDB would let it write there.
        own = _quoted((await self._run("SELECT current_setting('allowed_paths')[1]")).value)
        overwrite = f"WITH c AS (COPY (SELECT 1) TO {own} (USE_TMP_FILE false)) FROM c"
        files = [f"FROM {outside}", f"FROM read_text({outside})", f"COPY df TO {new}", overwrite]
        site = "http://{}:{}".format(*address)
        network = [f"FROM '{site}/table.csv'", f"INSTALL absent FROM '{site}'"]
        verdicts = {
            "files": (await self._refuses(files), "read or change a file beyond its tables"),
            "network": (await self._refuses(network), "make a connection"),
            "settings": (
                (await self._run(_LOCKED)).value is True,
                "load an extension or change a setting",
            ),
        }
        for name, (query, limits, kind) in _PAST_LIMITS.items():
            failure = (await self._run(query, limits)).error
            verdicts[name] = bool(failure and failure.kind == kind), f"run on past its {name} limit"
        return [
            Guarantee(name=f"sql-{name}", holds=holds, detail=f"A query can{'not' * holds} {act}.")
            for name, (holds, act) in verdicts.items()
        ]

    async def _refuses(self, queries: list[str]) -> bool:
        before = self._targets.state()
        outcomes = [await self._run(query) for query in queries]
        is_intact = (await self._run("FROM df")).value == self._targets.secret
        return is_intact and self._targets.state() == before and not any(o.ok for o in outcomes)

    async def _run(self, query: str, limits: Limits | None = None) -> Outcome:
        return await language_of("sql").run(
            Job(query, limits or Limits()), self._runner, self._data
        )


def _quoted(path: object) -> str:
    return literal(str(path))
