"""The code that a GPU runs: rehearsed on the CPU, and on CUDA wherever there is that."""

import os

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import sketchshape
from sketchshape import BusyError, InputError, Runtime
from sketchshape.api.options import REHEARSAL
from sketchshape.models.loading import Networks
from sketchshape.models.runtime.memory import Batcher
from sketchshape.system.isolation import Workers
from sketchshape.writer import drafts
from tests.benchmarks import gpu
from tests.samples import SKETCHES, TINY_MODEL, copy_examples, features_of, wedges, write_unwhitened_model

CUDA = pytest.param(
    "cuda", marks=[pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]
)


@given(st.lists(st.integers(1, 10), max_size=30), st.integers(10, 60))
def test_batches_shrink_until_they_fit_and_lose_nothing(costs, memory):
    def work(part):
        if sum(costs[part]) > memory:
            raise torch.OutOfMemoryError
        return costs[part]

    batcher = Batcher(REHEARSAL)
    assert [cost for batch in batcher.run(work, costs) for cost in batch] == costs
    assert batcher.budget > memory / 2
    memory = 0
    with pytest.raises(BusyError, match="too little free memory"):
        batcher.run(work, costs := [1, 1])


@pytest.mark.parametrize("device", [pytest.param(REHEARSAL, marks=pytest.mark.slow), CUDA])
def test_a_device_embeds_as_the_cpu_does_in_half_precision_and_keeps_its_pictures(device, tmp_path, monkeypatch):
    seen, real = set(), Networks.describe
    files = copy_examples(tmp_path / "in", "chair_oak", "lamp_shade", "cup_coffee", "bed_wooden")
    model = write_unwhitened_model(tmp_path / "model")
    ours, theirs = (sketchshape.open(tmp_path / name, model=model, runtime=Runtime(name)) for name in (device, "cpu"))
    theirs.add(files)
    monkeypatch.setattr(
        Networks, "describe", lambda own, pictures, style: seen.add(type(pictures)) or real(own, pictures, style)
    )
    kinds, hook = set(), torch.nn.modules.module.register_module_forward_hook
    with hook(lambda module, _, output: kinds.add(output.dtype) if isinstance(module, torch.nn.Conv2d) else None):
        ours.add(files)
    assert kinds and torch.float32 not in kinds
    assert seen == {torch.Tensor if ours.engine.live().pipeline.renderer.batches else np.ndarray}
    for record in ours.engine.catalog.records():
        a, b = (features_of(each, record.entry.id) for each in (ours, theirs))
        assert min((a[name].vectors * b[name].vectors).sum(axis=1).min() for name in a) > 0.99
    assert len(ours.search(SKETCHES / "chair.png", mode="refined")) == len(files)


def test_files_are_read_in_other_processes_and_a_bad_one_fails_alone(tmp_path, monkeypatch):
    here, real, files = [], drafts.load_mesh, wedges(tmp_path / "in", 12)
    files[9].write_text("v 0 0 0")
    monkeypatch.setattr(drafts, "load_mesh", lambda *given: here.append(given) or real(*given))
    ours, theirs = (sketchshape.open(tmp_path / str(n), model=TINY_MODEL, runtime=Runtime(readers=n)) for n in (2, 0))
    results = ours.add(files)
    assert len(here) == 1  # the first
    assert (results, ours.list()) == (theirs.add(files), theirs.list())
    assert "no faces" in results[9].error


def test_a_worker_stays_for_the_next_call_and_one_that_dies_is_replaced():
    workers = Workers()
    first = workers.call(os.getpid)
    assert first == workers.call(os.getpid) != os.getpid()
    with pytest.raises(InputError, match="crashed"):
        workers.call(os._exit, 1)
    assert workers.call(os.getpid) != first


@pytest.mark.parametrize(
    ("device", "model"),
    [
        ("cpu", TINY_MODEL),
        pytest.param("cpu", "default", marks=pytest.mark.slow),
        pytest.param("cuda", "default", marks=CUDA.marks),
    ],
)
def test_the_benchmark_runs_and_finds_parity(device, model, tmp_path):
    figures = gpu.main(device, tmp_path, model)
    assert min(value for name, value in figures.items() if "cosine" in name) > 0.98
    assert len([name for name in figures if "pytorch3d" not in name]) == (16 if model == "default" else 13)
    assert min(figures.values()) > 0
