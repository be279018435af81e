"""A one-sample question on the embedded model, beside the usual loop of `generate` and a run.

pip install torch transformers    # for this benchmark only
python benchmarks/local_loop.py

The usual loop ends in `exec`. Here its program runs in the sandbox instead, outside the timing.
"""

import statistics
import time

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import workings
from workings.core.events import Event

REPOSITORY = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
QUESTIONS = (
    "A ferry carries 38 cars on each trip and makes 9 trips a day. How many cars in 5 days?",
    "Tickets cost $18, and 12 of the 45 guests pay half. How much is taken in all?",
    "A tank holds 640 litres and loses 15% of them. How many 8-litre cans does the rest fill?",
)


class UsualLoop:
    def __init__(self) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(REPOSITORY)
        # Most processors have no bfloat16 instructions, and are far quicker in float32.
        self.model = AutoModelForCausalLM.from_pretrained(REPOSITORY, dtype=torch.float32)

    def generate(self, messages: list[dict[str, str]]) -> str:
        prompt = self.tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        tokens = self.model.generate(**prompt, max_new_tokens=400, do_sample=False)
        return self.tokenizer.decode(
            tokens[0, prompt["input_ids"].shape[1] :], skip_special_tokens=True
        )


def main() -> None:
    usual, ratios = UsualLoop(), []
    events: dict[str, tuple[float, Event]] = {}

    def clock(event: Event) -> None:
        events[event.type] = time.perf_counter(), event

    options = {"strategy": "program", "samples": 1, "repairs": 0, "store": False, "on_event": clock}
    with workings.Solver(f"local:{REPOSITORY}", **options) as solver:
        solver.ask("What is 2 and 2?")
        for question in QUESTIONS:
            run = solver.ask(question)
            in_model = events["replied"][0] - events["prompted"][0]
            began = time.perf_counter()
            reply = usual.generate(
                [turn.to_json() for turn in events["prompted"][1].request.messages]
            )
            theirs = time.perf_counter() - began
            answer = solver.execute(reply.strip("`\n").removeprefix("python")).answer
            ratios.append(theirs / run.seconds)
            print(
                f"ours {run.seconds:5.1f} s ({in_model / run.seconds:.1%} in the model) gave "
                f"{run.answer and run.answer.text}; "
                f"usual {theirs:5.1f} s gave {answer and answer.text}"
            )
    print(f"median {statistics.median(ratios):.1f} times faster, n={len(ratios)}")


if __name__ == "__main__":
    main()
