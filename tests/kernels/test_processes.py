"""Other processes that compile kernels."""

import ctypes
import os
import sys
import time

import pytest

from infermeta_numba.shared.native import loader, processes

SOURCES = [
    f"print(0, flush=True)\ndef kernel(x):\n    export()\n    return x + {number}\n" for number in range(3)
]


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    """The sources that this process compiles, with an empty cache and room for one other."""
    sources, compile_here = [], loader._compile_here
    monkeypatch.setenv("INFERMETA_CACHE", str(tmp_path))
    monkeypatch.setattr(loader, "_addresses", {})
    monkeypatch.setattr(
        loader, "_compile_here", lambda source: sources.append(source) or compile_here(source)
    )
    monkeypatch.setattr(processes, "KERNELS_PER_PROCESS", 1)
    monkeypatch.setattr(processes, "_IDLE_SECONDS", 0.01)
    monkeypatch.setattr(processes, "thread_count", lambda: 2)
    yield sources
    wait_for_the_others()
    processes._forget()


def wait_for_the_others():
    for thread in processes._threads:
        thread.join(120)
        assert not thread.is_alive()


def results():
    loader.load_kernels(SOURCES)
    kind = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)
    return [kind(loader.address_of_code(source))(10) for source in SOURCES]


def test_another_process_compiles_them_whatever_it_prints_and_wherever_it_starts(here, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "numba.py").write_text("raise SystemExit")
    loader.compile_ahead(SOURCES)
    wait_for_the_others()
    assert (results(), here) == ([10, 11, 12], [])


# What the other side does after its fingerprint, which is right if it is given as `ours`.
FAULTS = {
    "ends at once": "pass",
    "has other settings": "import marshal; out(bytes(len(ours)) + marshal.dumps(b'other code')); os.read(0, 1)",
    "dies at work": "out(ours); os.read(0, 1)",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_what_it_fails_at_is_compiled_here(here, monkeypatch, fault):
    start = f"import os; ours = {loader.code_fingerprint()!r}; out = lambda data: os.write(1, data)"
    monkeypatch.setattr(processes, "_CHILD", f"{start}; {FAULTS[fault]}")
    loader.compile_ahead(SOURCES)
    wait_for_the_others()
    assert (results(), sorted(here)) == ([10, 11, 12], SOURCES)


@pytest.mark.parametrize(
    ("name", "value"), [("frozen", True), ("executable", "/opt/server"), ("executable", None)]
)
def test_a_frozen_or_an_embedding_program_starts_none(monkeypatch, name, value):
    monkeypatch.setattr(sys, name, value, raising=False)
    assert (results(), processes._threads) == ([10, 11, 12], [])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_does_not_wait_for_its_parent_s_processes(monkeypatch, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    stalls = f"import os; os.write(1, {loader.code_fingerprint()!r}); open({str(gate)!r}).read()"
    monkeypatch.setattr(processes, "_CHILD", stalls)
    loader.compile_ahead(SOURCES[:1])
    with gate.open("w"):
        while not processes._futures[SOURCES[0]].running():
            time.sleep(0.01)
        if (child := os.fork()) == 0:
            os._exit(bool(processes._futures or processes.result(SOURCES[0])))
        assert os.waitpid(child, 0)[1] == 0
