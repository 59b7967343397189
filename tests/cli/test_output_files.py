"""What becomes of a path that is given for an output."""

import io
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx.helper import make_node

from infermeta.formats.npz import write_outputs
from infermeta.support.errors import InputError
from infermeta.support.files import output_file
from support.command import command, save_model


@pytest.fixture(params=["-o", "--html", "npz"])
def write(request, tmp_path):
    save_model(tmp_path / "in.onnx", [make_node("Relu", ["x"], ["y"])], {"x": ["n"]})

    def by_check(path):
        assert command("check", tmp_path / "in.onnx", request.param, path).status == 0

    return by_check if request.param != "npz" else lambda path: write_outputs(path, {"y": np.arange(3)})


def test_a_link_is_followed_and_a_file_keeps_its_rights(tmp_path, write):
    real, link, loose = tmp_path / "real", tmp_path / "link", tmp_path / "loose"
    real.touch()
    real.chmod(0o640)
    link.symlink_to("real")
    loose.symlink_to("new")
    write(link)
    write(loose)
    assert link.is_symlink() and loose.is_symlink()
    assert stat.S_IMODE(real.stat().st_mode) == 0o640
    assert real.stat().st_size == (tmp_path / "new").stat().st_size > 0


def test_a_pipe_gets_what_a_file_does(tmp_path, write):
    pipe, file = tmp_path / "pipe", tmp_path / ("long" * 62)
    os.mkfifo(pipe)
    # Both ends are opened first, so that a fault cannot leave the test waiting.
    reading = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(reading, True)
    with io.FileIO(reading) as reader, ThreadPoolExecutor(1) as pool:
        with open(pipe, "wb"):
            received = pool.submit(reader.readall)
            write(pipe)
        write(file)
        assert len(received.result()) == file.stat().st_size > 0
    assert pipe.is_fifo()


def test_a_write_that_fails_leaves_the_old_file(tmp_path):
    path = tmp_path / "old"
    path.write_text("old")
    with pytest.raises(InputError, match=r"cannot write .*old: disk full"), output_file(path) as stream:
        stream.write(b"new")
        raise OSError("disk full")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write any file")
def test_a_read_only_file_is_refused(tmp_path):
    path = tmp_path / "old"
    path.touch(0o444)
    with pytest.raises(InputError, match="Permission denied"):
        write_outputs(path, {})
