"""Trains a small model on the runs that you trust, and saves it where `local:PATH` can run it.

pip install trl peft
workings runs export --format sft --output training.jsonl
python examples/fine_tune.py training.jsonl my-model
workings eval my-questions.jsonl --model local:./my-model
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from datasets import Dataset
from peft import LoraConfig
from trl import SFTConfig, SFTTrainer

parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
parser.add_argument("export", type=Path)
parser.add_argument("folder")
parser.add_argument("--base", default="HuggingFaceTB/SmolLM2-135M-Instruct")
parser.add_argument("--epochs", type=float, default=2)
arguments = parser.parse_args()

chats = [json.loads(line)["messages"] for line in arguments.export.read_text("utf-8").splitlines()]
# Split so, only the program is learnt, and not the wording of the question.
examples = Dataset.from_list([{"prompt": chat[:-1], "completion": chat[-1:]} for chat in chats])

with TemporaryDirectory() as scratch:
    trainer = SFTTrainer(
        arguments.base,
        SFTConfig(
            scratch,
            num_train_epochs=arguments.epochs,
            per_device_train_batch_size=2,
            learning_rate=5e-4,
            gradient_checkpointing=False,
            bf16=False,
            use_cpu=not torch.cuda.is_available(),
            save_strategy="no",
            report_to="none",
        ),
        train_dataset=examples,
        peft_config=LoraConfig(r=16, lora_alpha=32, target_modules="all-linear"),
    )
    trainer.train()

# Workings converts whole models, so the adapter is merged into its base.
trainer.model.merge_and_unload().save_pretrained(arguments.folder)
trainer.processing_class.save_pretrained(arguments.folder)
