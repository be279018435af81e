"""A one-sample question on the embedded model, beside the usual loop of `generate` and a run.

    pip install torch transformers    # for this benchmark only
    python benchmarks/local_loop.py

The usual loop ends in `exec`. Here its program runs in the sandbox instead, outside the timing.
"""

import time
from statistics import median

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import workings
from workings.core.events import Event, Progress

REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
QUESTIONS = (
    "A ferry carries 38 cars on each trip and makes 9 trips a day. How many cars in 5 days?",
    "Tickets cost $18, and 12 of the 45 guests pay half. How much is taken in all?",
    "A tank holds 640 litres and loses 15% of them. How many 8-litre cans does the rest fill?",
)


class UsualLoop:
    def __init__(self) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(REPOSITORY)
        # Most processors have no bfloat16 instructions, and are quicker in float32.
        self.model = AutoModelForCausalLM.from_pretrained(REPOSITORY, dtype=torch.float32)

    def generate(self, messages: list[dict[str, str]], most: int = 400) -> str:
        prompt = self.tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        tokens = self.model.generate(**prompt, max_new_tokens=most, do_sample=False)
        reply = tokens[0, prompt["input_ids"].shape[1] :]
        return self.tokenizer.decode(reply, skip_special_tokens=True)


class Clock:
    """When the engine began on the question's own tokens, and when it finished its reply."""

    def __init__(self) -> None:
        self.messages: list[dict[str, str]] = []
        self.began = self.ended = 0.0

    def __call__(self, event: Event) -> None:
        if event.type == "prompted":
            self.messages = [turn.to_json() for turn in event.request.messages]
        elif isinstance(event, Progress) and event.task == "Reading the question":
            self.began = self.began or time.perf_counter()
        elif event.type == "token":
            self.ended = time.perf_counter()


def main() -> None:
    usual, ratios, shares = UsualLoop(), [], []
    usual.generate([{"role": "user", "content": "Hello."}], most=2)
    options = {"strategy": "program", "samples": 1, "repairs": 0, "cache": False}
    with workings.Solver(f"local:{REPOSITORY}", **options) as solver:
        solver.ask("How many are 2 and 2?")
        for question in QUESTIONS:
            began = time.perf_counter()
            run = solver.ask(question, on_event=(clock := Clock()))
            between = time.perf_counter()
            reply = usual.generate(clock.messages)
            ours, theirs = between - began, time.perf_counter() - between
            ratios.append(theirs / ours)
            shares.append((clock.ended - clock.began) / ours)
            other = solver.execute(reply.strip("`\n").removeprefix("python"))
            answers = [one.answer and one.answer.text for one in (run, other)]
            print(f"ours {ours:5.1f} s, the usual loop {theirs:5.1f} s, answers {answers}")
    print(f"median {median(ratios):.1f} times faster, {median(shares):.1%} of ours in the engine")


if __name__ == "__main__":
    main()
