"""The worker process: rpy2 moves buffers between the pipe and R, and serve.R does the rest.

It runs as a script in the Python that has rpy2, which need not have pyrbridge.
"""

import os
import queue
import runpy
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

_COLLECT_AFTER_BYTES = 32 << 20


def take_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Keep stdin and stdout for frames. Whatever R prints joins stderr, and it reads nothing."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def leave() -> NoReturn:
    """End this process and any that R started, even while R is busy."""
    shutil.rmtree(SCRATCH, ignore_errors=True)
    if os.name != "nt":
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


def listen(requests: IO[bytes], heads: "queue.Queue[int]") -> None:
    """Wait on the pipe while R works: it closes when the host ends, however it ends."""
    try:
        while True:
            heads.put(frames.read_head(requests)[1])
            heads.join()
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
    # Without rpy2's callbacks R prints for itself. A limit of 0 keeps R's check of its C stack.
    rinterface.initr(interactive=False, _want_setcallbacks=False, _c_stack_limit=0)
    return rinterface


def rpy2_version() -> str:
    from importlib.metadata import version

    return version("rpy2")


def serve(requests: IO[bytes], replies: IO[bytes], heads: "queue.Queue[int]") -> None:
    rinterface = start_r()
    base, types, pid = rinterface.baseenv, rinterface.RTYPES, os.getpid()
    flat = (types.LGLSXP, types.INTSXP, types.REALSXP, types.CPLXSXP, types.RAWSXP)
    new_vector, collect = base["vector"], base["gc"]

    def bytes_of(vector: Any) -> tuple[int, Any]:
        code = flat.index(vector.typeof)
        start = vector._R_GET_PTR(vector.__sexp__._cdata)
        return code, rinterface.openrlib.ffi.buffer(start, len(vector) * frames.ITEM_SIZES[code])

    def allocate(code: int, length: int) -> tuple[Any, Any]:
        vector = new_vector(frames.FLAT_TYPES[code], float(length))
        return vector, bytes_of(vector)[1]

    def report(fraction: Any) -> Any:
        if os.getpid() == pid:  # a child of mclapply must not write to the pipe
            double = frames.FLAT_TYPES.index("double")
            frames.write_frame(replies, frames.PROGRESS, [(double, struct.pack("d", fraction[0]))])
        return rinterface.NULL

    def answer_one() -> int:
        request = frames.read_buffers(requests, heads.get(), allocate)
        heads.task_done()
        reply = list(answer(rinterface.ListSexpVector(request)))
        buffers = [bytes_of(vector) for vector in reply]
        frames.write_frame(replies, frames.REPLY, buffers)
        return sum(len(view) for _, view in [*buffers, *map(bytes_of, request)])

    server = base["new.env"](parent=base)
    # R's copy does not keep the Python function alive. This name does.
    send_progress = rinterface.rternalize(report)
    server["send_progress"] = send_progress
    server["rpy2_version"] = rinterface.StrSexpVector([rpy2_version()])
    for name in ("wire.R", "serve.R"):
        base["sys.source"](str(HERE / name), server)
    answer = server["answer"]
    frames.write_frame(replies, frames.READY, [])
    while True:
        if answer_one() > _COLLECT_AFTER_BYTES:
            collect()  # an idle R never does, and would hold on to large arrays


def main() -> None:
    requests, replies = take_pipes()
    heads: queue.Queue[int] = queue.Queue()
    threading.Thread(target=listen, args=(requests, heads), daemon=True).start()
    try:
        serve(requests, replies, heads)
    except BaseException as error:
        print(*traceback.format_exception_only(error), file=sys.stderr, flush=True)
        shutil.rmtree(SCRATCH, ignore_errors=True)
        os._exit(1)


if __name__ == "__main__":
    main()
