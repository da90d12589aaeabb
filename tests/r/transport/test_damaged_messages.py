"""Seeded fuzzing of both ends of the pipe."""

import contextlib
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pyrbridge.errors import RCrashError
from pyrbridge.r.runtime.locate import current_runtime
from pyrbridge.r.transport import frames, wire
from pyrbridge.r.transport.to_r import to_r
from pyrbridge.r.transport.worker import Worker

VALUE = {
    "frame": pd.DataFrame({"g": pd.Categorical(["a", None]), "x": [1.5, 2], "t": ["é", None]}),
    "list": [np.eye(2), b"raw", None, True],
}
REQUEST = [["engine", str(Path(__file__).with_name("probes.R")), "echo", None], None, {"x": VALUE}]


def damaged(buffers, rng):
    """`buffers` with one fault: a buffer lost, cut, moved or retyped, or one entry changed."""
    arrays = [(code, np.frombuffer(view, wire.DTYPES[code]).copy()) for code, view in buffers]
    position = rng.integers(len(arrays)) if rng.random() < 0.5 else 0
    code, array = arrays[position]
    match rng.integers(8):
        case 0:
            del arrays[position]
        case 1:
            arrays[position] = code, array[: rng.integers(len(array))]
        case 2:
            arrays.append(arrays.pop(position))
        case 3:
            arrays[position] = 4, array.view(np.uint8)
        case _:
            odd = [0, 1, 2, 5, 7, 9, 200] + ([-1, 0.5, 1e18, np.nan] if code == 2 else [])
            array[rng.integers(len(array))] = rng.choice(odd)
    return [(code, array.view(np.uint8).data) for code, array in arrays]


def framed(buffers):
    pipe = io.BytesIO()
    frames.write_frame(pipe, frames.REPLY, buffers)
    return pipe.getvalue()


def read(message):
    pipe = io.BytesIO(message)
    return wire.unpack(frames.read_frame(pipe, wire.allocate)[1])


@pytest.fixture
def worker():
    current_runtime().install()
    worker = Worker(current_runtime())
    yield worker
    worker.stop()


def test_the_worker_answers_every_damaged_request_and_then_a_good_one(worker):
    rng, request = np.random.default_rng(0), wire.pack(to_r(REQUEST))
    answers = [
        wire.unpack(worker.exchange(damaged(request, rng))).attribute("names")[0]
        for _ in range(1500)
    ]
    assert answers.count("error") > 750
    assert wire.pack(wire.unpack(worker.exchange(request)).data[0]) == wire.pack(to_r(VALUE))


@pytest.mark.parametrize(
    "noise",
    [b"not a frame", frames.HEAD.pack(frames.REQUEST, 1, 9) + b"\xff" * 9],
    ids=["head", "type"],
)
def test_noise_on_the_pipe_ends_the_worker_without_a_hang(worker, noise):
    request = wire.pack(to_r(REQUEST))
    worker.exchange(request)
    worker._process.stdin.write(noise)
    with pytest.raises(RCrashError):
        worker.exchange(request)
    assert not worker._scratch.exists()


def test_the_host_refuses_every_reply_that_is_cut_short():
    message = framed(wire.pack(to_r(VALUE)))
    assert wire.pack(read(message)) == wire.pack(to_r(VALUE))
    for length in range(len(message)):
        with pytest.raises(frames.BrokenFrame):
            read(message[:length])


@pytest.mark.filterwarnings("error")
def test_a_damaged_reply_raises_nothing_but_broken_frame():
    rng, buffers = np.random.default_rng(0), wire.pack(to_r(VALUE))
    accepted = 0
    for _ in range(3000):
        with contextlib.suppress(frames.BrokenFrame):
            read(framed(damaged(buffers, rng)))
            accepted += 1
    assert accepted < 1500
