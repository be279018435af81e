"""A package written against the first release, as its author left it. Never bring it up to date."""

from functools import partial

import workings
from workings.prompts.pack import load_pack
from workings.sandbox import open_sandbox
from workings.strategies import Question, Workbench

jobs = []


class Careful:
    """Asks for a program, with the loop that the built-in strategies use."""

    name = "careful"

    async def attempt(self, question: Question, bench: Workbench) -> workings.Candidate:
        pack = bench.pack("program", load_pack("arithmetic"))
        turns = bench.opening(pack, "Take care.")
        return await bench.converse(self.name, pack, partial(bench.run_reply, pack=pack), turns)


class Terse:
    """Calls the model and the sandbox itself."""

    name = "terse"

    async def attempt(self, question: Question, bench: Workbench) -> workings.Candidate:
        turns = [workings.Message(role="user", content=f"Tersely: {question.text}")]
        reply = await bench.caller.reply(bench.pack("expression"), turns, sample=bench.sample)
        working = await bench.checked(await bench.executor.run(reply.text, "expression"))
        return workings.Candidate(
            **dict(working), strategy=self.name, model=bench.caller.model.name
        )


class AcmeModel:
    """Multiplies by the number in its name."""

    def __init__(self, name, *, base_url, concurrency):
        self.name = f"acme:{name}"
        self._factor = name

    async def complete(self, request: workings.Request, emit) -> workings.Reply:
        text = f"6 * {self._factor}"
        if not request.messages[-1].content.startswith("Tersely"):
            text = f"```python\nresult = {text}\n```"
        return workings.Reply(text=text, model=self.name, usage=workings.Usage(calls=1))

    async def aclose(self):
        pass


class AuditedSandbox:
    """Notes each program, and hands it to the strongest built-in sandbox."""

    name = "audited"

    def __init__(self):
        self._inner = open_sandbox()
        self.modules = self._inner.modules

    async def run(self, job: workings.Job) -> workings.Outcome:
        jobs.append(job.code)
        return await self._inner.run(job)

    def warm(self, *, scientific=False):
        self._inner.warm(scientific=scientific)

    def session(self):
        return self._inner.session()

    async def aclose(self):
        await self._inner.aclose()
