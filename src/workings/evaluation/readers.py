"""Each public task's files, from a folder or from upstream, as problems."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase
from typing import Any
from urllib.parse import quote

from workings.core.errors import InputError, StoreError
from workings.core.files import cache_folder, whole_or_nothing
from workings.evaluation.problem import Problem, objects_in, read_problems

GITHUB = "https://raw.githubusercontent.com"
DOWNLOAD_SECONDS = 60

_TSV_ESCAPES = {"n": "\n", "p": "|", "\\": "\\"}


@dataclass(frozen=True)
class Upstream:
    folder: str
    """Its name under `--data-dir`."""
    repository: str
    commit: str
    root: str
    """The folder of the repository that holds the data."""


@dataclass(frozen=True)
class TaskFiles:
    """A public task's files, in the user's folder or downloaded to the cache."""

    upstream: Upstream
    data_dir: Path | None = None
    mirror: str | None = None

    def file(self, name: str) -> Path:
        _check_inside(name)
        if self.data_dir is None:
            path = self._cache / name
            return path if path.exists() else self.keep(name, self._download(name))
        places = (self.data_dir / self.upstream.folder / name, self.data_dir / name)
        if found := next((place for place in places if place.is_file()), None):
            return found
        raise InputError(f"There is no {places[0]}. Check --data-dir, or leave it out to download.")

    def keep(self, name: str, content: bytes) -> Path:
        """Put a file in the cache, whole or not at all."""
        _check_inside(name)
        path = self._cache / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with whole_or_nothing(path) as draft:
                draft.write_bytes(content)
            return path
        except OSError as error:
            raise StoreError(f"Cannot write {path}: {error.strerror}. Free some space.") from None

    @property
    def _cache(self) -> Path:
        return cache_folder() / "tasks" / f"{self.upstream.folder}-{self.upstream.commit[:8]}"

    def _download(self, name: str) -> bytes:
        import httpx2

        upstream = self.upstream
        path = quote(f"{upstream.repository}/{upstream.commit}/{upstream.root}{name}")
        url = f"{(self.mirror or GITHUB).rstrip('/')}/{path}"
        try:
            response = httpx2.get(url, timeout=DOWNLOAD_SECONDS, follow_redirects=True)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = str(error) or type(error).__name__
        else:
            if response.is_success:
                return response.content
            cause = f"HTTP {response.status_code}"
        raise InputError(
            f"Cannot download {path}: {cause}. "
            f"Try again, or save it as DIR/{upstream.folder}/{name} and pass --data-dir DIR."
        )


def plain(source: TaskFiles, name: str) -> Iterator[Problem]:
    return read_problems(source.file(name))


def big_bench(source: TaskFiles, name: str) -> Iterator[Problem]:
    """The options are not shown, as in the PAL paper."""
    task = _json(source.file(name))
    for number, example in enumerate(task["examples"], 1):
        accepted = [text for text, score in example["target_scores"].items() if score == 1]
        yield Problem(str(number), task.get("task_prefix", "") + example["input"], accepted)


def aqua(source: TaskFiles, name: str) -> Iterator[Problem]:
    for number, row in objects_in(source.file(name)):
        options = [option.partition(")")[2] for option in row["options"]]
        yield Problem(str(number), with_options(row["question"], options), row["correct"])


def tabmwp(source: TaskFiles, name: str) -> Iterator[Problem]:
    """Many of these tables are plots or price lists with no header, so they go in as text."""
    for key, row in _json(source.file(name)).items():
        unit = row["unit"] and f"(Unit: {row['unit']})"
        question = "\n".join(
            filter(None, (row["table_title"], row["table"], row["question"], unit))
        )
        accepted, options = [row["answer"]], row["choices"] or []
        if row["answer"] in options:
            accepted.append(ascii_uppercase[options.index(row["answer"])])
        yield Problem(key, with_options(question, options), accepted)


def tatqa(source: TaskFiles, name: str) -> Iterator[Problem]:
    scale = (
        "If the answer is in thousands, millions, billions or percent, "
        "give it as text that ends in thousand, million, billion or percent."
    )
    for report in _json(source.file(name)):
        table = "\n".join(" | ".join(row) for row in report["table"]["table"])
        text = "\n".join(paragraph["text"] for paragraph in report["paragraphs"])
        for row in report["questions"]:
            target = {"answer": row["answer"], "scale": row["scale"]}
            yield Problem(row["uid"], f"{row['question']}\n{scale}", target, context=(table, text))


def wikitablequestions(source: TaskFiles, name: str) -> Iterator[Problem]:
    _, *lines = source.file(name).read_text(encoding="utf-8").strip("\n").split("\n")
    for line in lines:
        key, question, table, answers = line.split("\t")
        target = [_unescaped(answer) for answer in answers.split("|")]
        yield Problem(key, _unescaped(question), target, (Path(table),))


def dabench(source: TaskFiles, name: str) -> Iterator[Problem]:
    labels = objects_in(source.file(name.replace("questions", "labels")))
    targets = {label["id"]: dict(label["common_answers"]) for _, label in labels}
    for _, row in objects_in(source.file(name)):
        form = f"Give the answer as a dict from each name after @ to its value:\n{row['format']}"
        question = "\n".join((row["question"], row["constraints"], form))
        table = Path("da-dev-tables", row["file_name"])
        yield Problem(str(row["id"]), question, targets[row["id"]], (table,))


def with_standard_quotes(source: TaskFiles, name: str) -> Path:
    """A table whose quotes are escaped with a backslash, as ordinary CSV."""
    standard = io.StringIO()
    with source.file(name).open(encoding="utf-8", newline="") as file:
        csv.writer(standard).writerows(csv.reader(file, escapechar="\\", doublequote=False))
    return source.keep(
        f"standard/{Path(name).with_suffix('')}/data.csv", standard.getvalue().encode()
    )


def with_options(question: str, options: Sequence[str]) -> str:
    lines = (f"{letter}) {text}" for letter, text in zip(ascii_uppercase, options, strict=False))
    return "\n".join((question, *lines))


def _unescaped(text: str) -> str:
    return re.sub(r"\\([np\\])", lambda found: _TSV_ESCAPES[found[1]], text)


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _check_inside(name: str) -> None:
    if Path(name).anchor or ".." in Path(name).parts:
        raise InputError(f"The task names {name}, outside its own folder. Check its source.")
