"""The worker process: rpy2 moves buffers between the pipe and R, and serve.R does the rest.

It runs as a script in the Python that has rpy2, which need not have pyrbridge.
"""

import ctypes
import os
import runpy
import select
import shutil
import signal
import struct
import sys
import threading
import traceback
from pathlib import Path
from types import SimpleNamespace
from typing import IO, Any, NoReturn

HERE = Path(__file__).parent
SCRATCH = os.environ["TMPDIR"]
frames = SimpleNamespace(**runpy.run_path(str(HERE / "frames.py")))

_SEXP_TYPES = (10, 13, 14, 15, 24)  # R's codes for frames.FLAT_TYPES
_LIST = 19
_LARGE = 1 << 16  # elements
_COLLECT_AFTER_BYTES = 32 << 20
_IDLE_SECONDS = 0.5
# R's flag for a pending interrupt, once R has started.
interrupt_flags: list[ctypes.c_int] = []


def take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Keep stdin and stdout for frames. R reads nothing, and prints to a file of the host's."""
    requests, replies = os.fdopen(os.dup(0), "rb", 0), os.fdopen(os.dup(1), "wb", 0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    printed = os.environ.pop("PYRBRIDGE_STDOUT", None)
    os.dup2(os.open(printed, os.O_WRONLY | os.O_APPEND) if printed else 2, 1)
    return requests, replies


def leave() -> NoReturn:
    """End this process and any that R started, even while R is busy."""
    shutil.rmtree(SCRATCH, ignore_errors=True)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


def watch_host(lifeline: int) -> None:
    """Leave when the host ends, however it ends.

    `lifeline` is a pipe, on which a byte asks R to stop its work. On Windows it is the host's id.
    """
    try:
        if sys.platform == "win32":
            import _winapi

            host = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, lifeline)
            _winapi.WaitForSingleObject(host, _winapi.INFINITE)
        else:
            os.set_inheritable(lifeline, False)
            while os.read(lifeline, 1):
                for flag in interrupt_flags:
                    flag.value = 1
    finally:
        leave()


def start_r() -> Any:
    # rpy2 starts Rscript twice to learn R's environment. For our own R, the host has set it.
    own = "PYRBRIDGE_R_PREFIX" in os.environ
    import rpy2.situation

    if own:
        rpy2.situation.r_ld_library_path_from_subprocess = lambda r_home: ""
    from rpy2 import rinterface

    if own:
        rinterface._setrenvvars = lambda actions: None
    rinterface.embedded.set_initoptions(("pyrbridge", "--vanilla", "--no-echo", "--no-readline"))
    # Without rpy2's callbacks R prints for itself, but R for Windows calls them unchecked.
    windows = sys.platform == "win32"
    if windows:
        from rpy2.rinterface_lib import callbacks

        callbacks.consolewrite_print = lambda text: os.write(1, text.encode())
        callbacks.consolewrite_warnerror = lambda text: os.write(2, text.encode())
        callbacks.consoleread = lambda prompt: ""
    # A limit of 0 keeps R's check of its C stack.
    rinterface.initr(interactive=False, _want_setcallbacks=windows, _c_stack_limit=0)
    return rinterface


def open_library(rinterface: Any) -> Any:
    """R's shared library, for what rpy2 does not offer. None on Windows, which does without."""
    if sys.platform == "win32":
        return None
    import rpy2.situation

    r = ctypes.CDLL(rpy2.situation.get_rlib_path(rinterface.openrlib.R_HOME, os.uname()[0]))
    interrupt_flags.append(ctypes.c_int.in_dll(r, "R_interrupts_pending"))
    r.DATAPTR_RO.argtypes, r.DATAPTR_RO.restype = [ctypes.c_void_p], ctypes.c_void_p
    # rpy2 unsets R's stream for messages, which would then join what it prints.
    c = ctypes.CDLL(None)
    c.fdopen.restype = ctypes.c_void_p
    errors = ctypes.c_void_p(c.fdopen(2, b"w"))
    c.setbuf(errors, None)
    ctypes.c_void_p.in_dll(r, "R_Consolefile").value = errors.value
    return r


def rpy2_version() -> str:
    from importlib.metadata import version

    return version("rpy2")


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    rinterface = start_r()
    base, pid = rinterface.baseenv, os.getpid()
    # R's C interface, since rpy2's objects cost more than a small call does.
    r, ffi = rinterface.openrlib.rlib, rinterface.openrlib.ffi
    starts = (r.LOGICAL, r.INTEGER, r.REAL, r.COMPLEX, r.RAW)
    new_vector, failed = base["vector"], ffi.new("int *")
    type_of = rinterface._rinterface._TYPEOF
    library = open_library(rinterface)
    arrived: list[Any] = []

    def bytes_of(vector: Any) -> tuple[int, Any]:
        code = _SEXP_TYPES.index(type_of(vector))
        length = r.Rf_xlength(vector)
        if length > _LARGE and library:
            # Asked for a writable pointer, R would first copy a vector that shares its data.
            start = ffi.cast("char *", library.DATAPTR_RO(int(ffi.cast("uintptr_t", vector))))
        else:
            start = starts[code](vector)
        return code, ffi.buffer(start, length * frames.ITEM_SIZES[code])

    def allocate(code: int, length: int) -> tuple[Any, Any]:
        if length > _LARGE or len(arrived) > 1000:
            # Through R, which then reports a lack of memory. Its protection stack is short, too.
            owner = new_vector(frames.FLAT_TYPES[code], float(length))
            vector = owner.__sexp__._cdata
        else:
            owner, vector = None, r.Rf_protect(r.Rf_allocVector(_SEXP_TYPES[code], length))
        arrived.append(owner)
        return vector, ffi.buffer(starts[code](vector), length * frames.ITEM_SIZES[code])

    def evaluate(call: Any) -> Any:
        value = r.R_tryEval(call, r.R_GlobalEnv, failed)
        if failed[0]:
            raise RuntimeError("R could not answer")
        return value

    def report(fraction: Any) -> Any:
        if os.getpid() == pid:  # a child of mclapply must not write to the pipe
            double = frames.FLAT_TYPES.index("double")
            frames.write_frame(replies, frames.PROGRESS, [(double, struct.pack("d", fraction[0]))])
        return rinterface.NULL

    def answer_one() -> int:
        """Returns the bytes of large vectors that crossed the pipe."""
        vectors = frames.read_frame(requests, allocate)[1]
        for flag in interrupt_flags:
            flag.value = 0  # one that came too late for the last call
        request = r.Rf_protect(r.Rf_allocVector(_LIST, len(vectors)))
        for position, vector in enumerate(vectors):
            r.SET_VECTOR_ELT(request, position, vector)
        call = r.Rf_protect(r.Rf_lang2(answer_address, request))
        protected = 3 + sum(owner is None for owner in arrived)
        received = 8 * sum(len(owner) for owner in arrived if owner is not None)
        arrived.clear()
        reply = r.Rf_protect(evaluate(call))
        buffers = [bytes_of(r.VECTOR_ELT(reply, i)) for i in range(r.Rf_xlength(reply))]
        frames.write_frame(replies, frames.REPLY, buffers)
        r.Rf_unprotect(protected)
        return received + sum(len(view) for _, view in buffers)

    server = base["new.env"](parent=base)
    # R's copy does not keep the Python function alive. This name does.
    send_progress = rinterface.rternalize(report)
    server["send_progress"] = send_progress
    server["rpy2_version"] = rinterface.StrSexpVector([rpy2_version()])
    for name in ("held.R", "wire.R", "serve.R"):
        base["sys.source"](str(HERE / name), server)
    answer = server["answer"]
    answer_address = answer.__sexp__._cdata
    frames.write_frame(replies, frames.READY, [])
    crossed = 0
    while True:
        crossed += answer_one()
        # An idle R never collects garbage, and would hold on to large arrays.
        if crossed > _COLLECT_AFTER_BYTES and (
            sys.platform == "win32" or not select.select([requests], [], [], _IDLE_SECONDS)[0]
        ):
            base["gc"]()
            crossed = 0


def main() -> None:
    requests, replies = take_pipes()
    lifeline = int(os.environ.pop("PYRBRIDGE_LIFELINE"))
    threading.Thread(target=watch_host, args=(lifeline,), daemon=True).start()
    try:
        serve(requests, replies)
    except frames.BrokenFrame:
        leave()
    except BaseException as error:
        print(*traceback.format_exception_only(error), file=sys.stderr, flush=True)
        shutil.rmtree(SCRATCH, ignore_errors=True)
        os._exit(1)


if __name__ == "__main__":
    main()
