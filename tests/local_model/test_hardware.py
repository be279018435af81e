"""Machines with too little disk or memory, with no engine, or with a GPU."""

import shutil
import sys

import psutil
import pytest
import xllamacpp

import workings
from tests.local_model.random_llama import write_random_llama
from tests.local_model.small_model import notices, refusal
from workings.models.local import describe_engine, describe_local_model, serve
from workings.models.local.hardware import require_memory
from workings.testing import ScriptedModel


async def test_a_download_too_large_for_the_disk_never_starts(hub, tiny):
    hub.repositories["some/gguf"] = {"m.gguf": tiny / "config.json"}
    hub.claimed_size = shutil.disk_usage(tiny).total + 1
    assert f"needs {hub.claimed_size / 1e9:,.2f} GB" in await refusal("some/gguf")
    assert hub.downloads() == []


async def test_the_converted_file_is_counted_before_the_weights_download(hub, tmp_path):
    hub.publish("some/vast", write_random_llama(tmp_path / "vast", num_hidden_layers=10**10))
    assert "disk is too full" in await refusal("some/vast")
    assert hub.downloads() == ["config.json"]


async def test_a_model_too_large_for_the_memory_is_never_downloaded(hub, tiny):
    hub.repositories["some/gguf"] = {"m.gguf": tiny / "config.json"}
    hub.claimed_size = psutil.virtual_memory().total
    if shutil.disk_usage(tiny).free < hub.claimed_size:
        pytest.skip("this machine has less free disk than memory")
    assert "GB of memory, and this machine has" in await refusal("some/gguf")
    assert hub.downloads() == []


def test_memory_that_is_only_in_use_gets_a_warning(monkeypatch):
    busy, events = psutil.virtual_memory()._replace(available=10**8), []
    monkeypatch.setattr(psutil, "virtual_memory", lambda: busy)
    require_memory(10**8, events.append)
    assert "about 0.70 GB of memory, and only 0.10 GB is free" in notices(events)[0]


async def test_without_the_engine_all_else_works_and_nothing_downloads(hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    assert "--model openai-compatible:" in await refusal(None)
    assert hub.requests == []
    assert "not installed" in describe_local_model() and not describe_engine()[0]
    run = await workings.ask_async("Six sevens?", model=ScriptedModel.writing("6 * 7"), samples=1)
    assert run.answer.value == 42


def test_the_engine_says_what_it_runs_on(monkeypatch):
    monkeypatch.setenv("WORKINGS_THREADS", "3")
    starts, said = describe_engine(gpu=False)
    assert starts and said.startswith("llama.cpp on the processor, threads: 3;")


def test_only_graphics_processors_count_as_gpus():
    kinds = xllamacpp.ggml_backend_dev_type
    devices = [
        {"name": name, "description": about, "type": kinds[f"GGML_BACKEND_DEVICE_TYPE_{kind}"]}
        for name, about, kind in [
            ("MTL0", "Apple M2", "GPU"),
            ("BLAS", "Accelerate", "ACCEL"),
            ("CPU", "Apple M2", "CPU"),
        ]
    ]
    assert serve.gpus(devices) == ["MTL0 (Apple M2)"]


def test_layers_go_to_a_gpu_only_when_one_is_used():
    settings = {"file": "m", "states": "s/", "key": "k", "context": 512, "slots": 1, "threads": 1}
    on, off = (serve.parameters(settings, on_gpu=on_gpu) for on_gpu in (True, False))
    assert (on.n_gpu_layers, on.fit_params, on.no_op_offload) == (-1, True, False)
    assert (off.n_gpu_layers, off.fit_params, off.no_op_offload) == (0, False, True)
