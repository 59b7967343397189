"""The disk cache of compiled code, and what a process needs of its surroundings."""

import ast
import ctypes
import io
import os
import re
import subprocess
import sys
from importlib import import_module, metadata
from inspect import ismodule
from pathlib import Path

import pytest

from infermeta.support import cores, fingerprint, progress
from infermeta.support.errors import InputError
from infermeta_numba.gpu import binaries
from infermeta_numba.shared.native import compiler, loader, residency
from support.programs import Builder, sample

SOURCE = "def kernel(x):\n    export()\n    return x + 1\n"


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """The sources that are compiled, with an empty cache."""
    sources, compile_source = [], compiler.compile_source
    monkeypatch.setenv("INFERMETA_CACHE", str(tmp_path))
    monkeypatch.setattr(
        compiler,
        "compile_source",
        lambda source, *rest: sources.append(source) or compile_source(source, *rest),
    )
    return sources


def add_one_in_a_new_process(monkeypatch, number):
    monkeypatch.setattr(loader, "_addresses", {})
    return ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(loader.address_of_code(SOURCE))(number)


@pytest.mark.parametrize(
    "damage",
    [
        lambda code: b"",
        lambda code: code[:200],
        lambda code: code[:300] + bytes([code[300] ^ 1]) + code[301:],
    ],
    ids=["emptied", "cut", "one bit"],
)
def test_a_damaged_entry_is_compiled_again_and_mended(compiled, tmp_path, monkeypatch, damage):
    assert [add_one_in_a_new_process(monkeypatch, 1) for _ in range(2)] == [2, 2]
    assert len(compiled) == 1
    (entry,) = (tmp_path / "cpu").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [add_one_in_a_new_process(monkeypatch, 2) for _ in range(2)] == [3, 3]
    assert len(compiled) == 2


def test_a_cache_that_cannot_be_written_only_costs_time(compiled, tmp_path, monkeypatch):
    (tmp_path / "cpu").write_text("a file is in the folder's way")
    assert [add_one_in_a_new_process(monkeypatch, 1) for _ in range(2)] == [2, 2]
    assert len(compiled) == 2


@pytest.fixture(params=[loader.code_fingerprint, binaries._fingerprint], ids=["cpu", "gpu"])
def current_key(request):
    return request.param.__wrapped__


@pytest.mark.parametrize(
    "name",
    ["CPU_NAME", "CPU_FEATURES", "ENABLE_AVX", "OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "NOT_YET_KNOWN"],
)
def test_each_setting_of_numba_changes_the_key(current_key, monkeypatch, name):
    keys = {current_key()}
    for value in ("", "7"):
        monkeypatch.setenv(f"NUMBA_{name}", value)
        keys.add(current_key())
    assert len(keys) == 3


def test_a_settings_file_changes_the_key_and_a_thread_count_does_not(current_key, monkeypatch, tmp_path):
    key = current_key()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "7")
    assert current_key() == key
    Path(".numba_config.yaml").write_text("cpu_name: generic")
    assert current_key() != key


def test_another_python_or_compiler_changes_the_key(current_key, monkeypatch):
    keys, versions = {current_key()}, {}
    monkeypatch.setattr(sys, "version", "3.99.0")
    keys.add(current_key())
    monkeypatch.setattr(fingerprint, "EXTENSION_SUFFIXES", [".cpython-399t.so"])
    keys.add(current_key())
    monkeypatch.setattr(fingerprint, "_stated_version", versions.get)
    for package in ("numba", "llvmlite", "numpy"):
        versions[package] = "99"
        keys.add(current_key())
    assert len(keys) == 6


@pytest.mark.parametrize("package", ["numba", "llvmlite", "numpy"])
def test_a_version_is_read_from_the_file_that_states_it(package):
    assert metadata.version(package).encode() in fingerprint._stated_version(package)


def test_the_key_covers_every_module_that_the_kernels_import(monkeypatch):
    monkeypatch.setattr(loader, "fingerprint", lambda target, packages, files: set(files))
    files, imported = loader.code_fingerprint.__wrapped__(), set()
    for library in loader.LIBRARIES:
        source = Path(import_module(f"infermeta_numba.{library}").__file__).read_text()
        for node in ast.walk(ast.parse(source)):
            # Of the support package they take only the widths of dtypes, which cannot change.
            if isinstance(node, ast.ImportFrom) and re.match(r"infermeta(?!\.support)", node.module):
                module = import_module(node.module)
                members = [getattr(module, name.name) for name in node.names]
                imported |= {Path((each if ismodule(each) else module).__file__) for each in members}
    assert len(imported) > 10 and imported - files == set()


def test_code_for_another_processor_is_not_taken(tmp_path):
    code = f"from infermeta_numba.shared.native import loader; loader.address_of_code({SOURCE!r})"
    for settings in ({"NUMBA_CPU_NAME": "generic"}, {}):
        environment = {**os.environ, "INFERMETA_CACHE": str(tmp_path), **settings}
        subprocess.run([sys.executable, "-c", code], env=environment, check=True, timeout=120)
    assert len(list((tmp_path / "cpu").iterdir())) == 2


def model(rows, width):
    builder = Builder()
    x, weight = (
        builder.input(sample((rows, width), "float32")),
        builder.constant(sample((width, 200), "float32")),
    )
    raised = builder.map("exp", builder.map("tanh", builder.matmul(x, weight)))
    builder.check(builder.map("divide", raised, builder.reduce("sum", raised, 1)), scale=10)


def test_new_sizes_compile_nothing(compiled):
    model(3, 100)
    model(500, 100)
    known = len(compiled)
    for rows, width in [(2, 100), (77, 333), (0, 100), (2000, 90)]:
        model(rows, width)
    assert len(compiled) == known


WARM_RUN = """
import os, sys
from kernels.test_large import Builder, sample, softmax
builder = Builder()
result = softmax(builder, builder.input(sample((300, 1100), "float32")), 1)
builder.check(result)
if hasattr(os, "fork") and os.fork() == 0:
    builder.check(result)
    print("child", flush=True)
    os._exit(0)
os.wait()
print("numba" in sys.modules)
"""


def test_a_warm_process_needs_no_numba_and_may_fork():
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "INFERMETA_THREADS": "3"}
    for _ in range(2):
        done = subprocess.run(
            [sys.executable, "-c", WARM_RUN], env=environment, capture_output=True, timeout=120
        )
    assert done.stdout.split() == [b"child", b"False"], done.stderr


def test_a_bad_thread_count_is_named(monkeypatch):
    monkeypatch.setenv("INFERMETA_THREADS", "many")
    with pytest.raises(InputError, match=r"INFERMETA_THREADS .* not 'many'"):
        cores.thread_count.__wrapped__()


@pytest.mark.parametrize(
    ("terminal", "patience", "shown"), [(True, -1, True), (False, -1, False), (True, 60, False)]
)
def test_progress_shows_on_a_terminal_after_a_wait(monkeypatch, terminal, patience, shown):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", patience)
    assert list(progress.with_progress([1, 2, 3], "Compiling")) == [1, 2, 3]
    assert ("Compiling" in stream.getvalue()) == shown


@pytest.mark.skipif(not os.path.exists("/proc/self/smaps"), reason="needs Linux")
def test_llvm_leaves_the_resident_memory_and_still_works(compiled, monkeypatch):
    def resident_pages():
        return int(Path("/proc/self/statm").read_text().split()[2])

    assert add_one_in_a_new_process(monkeypatch, 1) == 2
    before = resident_pages()
    residency.release_llvm()
    assert resident_pages() < before - 100
    assert add_one_in_a_new_process(monkeypatch, 2) == 3
