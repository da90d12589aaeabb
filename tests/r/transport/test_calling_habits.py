import os
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

import pyrbridge as pr
from pyrbridge.r.transport.bridge import run_script
from pyrbridge.running.job import Cancelled, Watch, running

PROBES = Path(__file__).with_name("probes.R")


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def start(tmp_path):
    """Start a script, with no `__main__` guard, that keeps its temporary files in tmp/."""
    (tmp_path / "tmp").mkdir()
    children = []

    def start(code, **variables):
        head = "import pyrbridge as pr\nfrom pyrbridge.r.transport.bridge import *\n"
        script = tmp_path / "script.py"
        script.write_text(f"{head}PROBES = Path({str(PROBES)!r})\n{textwrap.dedent(code)}")
        variables = os.environ | {"TMPDIR": str(tmp_path / "tmp")} | variables
        command = [sys.executable, script]
        options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "text": True}
        children.append(subprocess.Popen(command, env=variables, **options))
        return children[-1]

    yield start
    for child in children:
        child.kill()
        child.communicate()


def output(child):
    text = child.communicate(timeout=120)[0]
    assert child.returncode == 0
    return text.split()


def test_threads_get_their_own_answers():
    def square(i):
        return run_script(PROBES, "evaluate", code=f"Sys.sleep(0.01); c({i}^2, Sys.getpid())")

    with ThreadPoolExecutor(3) as threads:
        squares, pids = zip(*threads.map(square, range(30)), strict=True)
    assert squares == tuple(i * i for i in range(30))
    assert 2 <= len(set(pids)) <= 3


def test_forked_and_joblib_children_get_their_own_r(start, tmp_path):
    child = start("""
        import multiprocessing, joblib
        from functools import partial
        draw = partial(pr.r.call, "runif", 1)
        pid = pr.r.call("Sys.getpid")
        draws = [draw()]
        for _ in range(2):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                draws.append(pool.apply(draw))
        draws += joblib.Parallel(2)(joblib.delayed(draw)() for _ in range(2))
        print(len(set(draws)), pr.r.call("Sys.getpid") == pid)
    """)
    assert output(child) == ["5", "True"]
    wait_for(lambda: not list((tmp_path / "tmp").glob("pyrbridge*")))


def test_ctrl_c_returns_at_once_and_the_next_call_works(start, tmp_path):
    child = start("""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        try:
            run_script(PROBES, "busy", started="started")
        except KeyboardInterrupt:
            print("interrupted", flush=True)
        print(run_script(PROBES, "echo", x=7)[0])
    """)
    wait_for((tmp_path / "started").exists)
    sent = time.monotonic()
    child.send_signal(signal.SIGINT)
    assert child.stdout.readline() == "interrupted\n"
    assert time.monotonic() - sent < 2
    assert is_gone(int((tmp_path / "started").read_text()))
    assert output(child) == ["7"]
    assert not list((tmp_path / "tmp").iterdir())


def test_a_cancelled_job_stops_its_r(tmp_path):
    watch = Watch(lambda *_: None, None)

    def job():
        with running(watch, 0):
            run_script(PROBES, "busy", started=tmp_path / "started")

    with ThreadPoolExecutor(1) as threads:
        future = threads.submit(job)
        try:
            wait_for((tmp_path / "started").exists)
        finally:
            watch.cancelled.set()
        assert isinstance(future.exception(timeout=2), Cancelled)
    assert is_gone(int((tmp_path / "started").read_text()))


def test_a_busy_r_does_not_outlive_a_killed_python_that_had_forked(start, tmp_path):
    child = start("""
        import os, time
        run_script(PROBES, "pid")
        if (fork := os.fork()) == 0:
            time.sleep(100)
            os._exit(0)
        print(fork, flush=True)
        run_script(PROBES, "busy", started="started")
    """)
    fork = int(child.stdout.readline())
    try:
        wait_for((tmp_path / "started").exists)
        child.kill()
        wait_for(lambda: is_gone(int((tmp_path / "started").read_text())), 10)
    finally:
        os.kill(fork, signal.SIGKILL)
    assert not list((tmp_path / "tmp").iterdir())


@pytest.mark.parametrize(
    ("number", "cause"), [(signal.SIGSEGV, "Segmentation fault"), (signal.SIGKILL, "memory")]
)
def test_a_crash_is_an_exception_with_rs_last_output(number, cause):
    run_script(PROBES, "evaluate", code="cat('from an earlier call')")
    with pytest.raises(pr.RCrashError, match=f"{cause}.*output:\nmy last words$"):
        run_script(PROBES, "die", signal=int(number))
    assert run_script(PROBES, "echo", x=1) == 1


def test_quitting_r_is_a_crash():
    with pytest.raises(pr.RCrashError, match="exit status 3"):
        pr.r.call("quit", status=3)
    assert pr.r.call("sum", 1, 2) == 3


def test_a_worker_that_died_while_idle_is_replaced():
    pid = int(run_script(PROBES, "pid")[0])
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: is_gone(pid))
    assert run_script(PROBES, "pid") != pid


def test_the_users_r_settings_and_locale_have_no_effect(start, tmp_path):
    (tmp_path / ".Rprofile").write_text("options(OutDec = ','); quit(status = 9)\n")
    (tmp_path / ".Renviron").write_text("TZ=Asia/Tokyo\nR_DEFAULT_PACKAGES=NULL\n")
    (tmp_path / "library" / "rpart").mkdir(parents=True)
    (tmp_path / "a space").mkdir()
    code = """
        import locale, os, signal
        state = lambda: (dict(os.environ), locale.setlocale(locale.LC_ALL), signal.getsignal(2))
        before = state()
        print(*run_script(PROBES, "evaluate", code='''c(
            sort(c("b", "A", "a", "B")), format(1.5), nchar("\\u4f53\\u91cd"), median(1:3),
            format(.POSIXct(0), "%H-%B"), length(.libPaths()), try(log("a"), TRUE))'''))
        print(state() == before)
    """
    hostile = {
        **dict.fromkeys(("R_LIBS", "R_LIBS_USER", "R_LIBS_SITE"), str(tmp_path / "library")),
        "R_PROFILE_USER": str(tmp_path / ".Rprofile"),
        "R_PROFILE": str(tmp_path / ".Rprofile"),
        "R_ENVIRON_USER": str(tmp_path / ".Renviron"),
        "R_HOME": "/nowhere",
        "R_DEFAULT_PACKAGES": "NULL",
        "LC_ALL": "C",
        "LANGUAGE": "de",
        "TZ": "Asia/Tokyo",
        "TMPDIR": str(tmp_path / "a space"),
    }
    seen = output(start(code, **hostile))
    assert seen[:8] == ["A", "B", "a", "b", "1.5", "2", "2", "00-January"]
    assert seen[-1] == "True"
    assert seen == output(start(code))


def test_a_thousand_calls_leave_memory_flat_and_nothing_behind(start, tmp_path):
    child = start("""
        import numpy as np, pandas as pd, psutil, threading
        frame = pd.DataFrame({"x": np.arange(5000.0), "g": pd.Categorical(["a", "b"] * 2500)})
        host, worker = psutil.Process(), psutil.Process(pr.r.call("Sys.getpid"))

        def after(calls):
            for _ in range(calls):
                pr.r.call("identity", frame)
            return np.array([
                host.memory_info().rss >> 20, worker.memory_info().rss >> 20,
                host.num_fds(), worker.num_fds(), threading.active_count(), len(host.children()),
            ])

        before = after(700)  # R's heap grows to its working size first
        print(worker.pid, *(after(1000) - before))
    """)
    pid, host_megabytes, worker_megabytes, *counts = map(int, output(child))
    # Keeping each call's data would take 60 MB.
    assert max(host_megabytes, worker_megabytes) < 10
    assert counts == [0, 0, 0, 0]
    assert is_gone(pid)
    assert not list((tmp_path / "tmp").iterdir())
