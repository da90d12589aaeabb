"""The real R, packages and compilers, fetched into an empty cache on a machine with no compiler."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import pyrbridge as pr
from pyrbridge.cli import main
from pyrbridge.r.runtime.locate import current_runtime
from pyrbridge.r.transport.bridge import stop_workers
from tests.r.runtime.channels import write_package

pytestmark = pytest.mark.slow

# Inside a running event loop, as in a notebook.
CELL = """
import asyncio, pyrbridge as pr
async def cell():
    print(pr.r.data("birthwt", "MASS").shape)
asyncio.run(cell())
"""
LASSO = "as.vector(coef(glmnet::glmnet(as.matrix(mtcars[-1]), mtcars$mpg), s = 0.5))"
# It calls BLAS and Fortran, whose libraries only the base has.
C_CODE = """
#include <Rinternals.h>
#include <R_ext/BLAS.h>
void F77_NAME(twice)(double *x);
SEXP answer(void) {
  int n = 2, step = 1;
  double x[] = {1, 2}, y[] = {5, 8};
  double product = F77_CALL(ddot)(&n, x, &step, y, &step);
  F77_CALL(twice)(&product);
  return ScalarReal(product);
}
"""
FORTRAN_CODE = "subroutine twice(x)\n  double precision x\n  x = 2 * x\nend subroutine\n"


@pytest.fixture
def no_compiler(tmp_path, monkeypatch):
    """A PATH with the system's programs, but for those that build."""
    folder = tmp_path / "programs"
    folder.mkdir()
    building = ("cc", "++", "cpp", "clang", "fortran", "f95", "f77", "-gnu-", "make")
    for program in Path("/usr/bin").iterdir():
        if program.name not in ("as", "ld", "ar") and not any(p in program.name for p in building):
            (folder / program.name).symlink_to(program)
    monkeypatch.setenv("PATH", str(folder))


def test_r_glmnet_and_a_compiled_package(empty_home, no_compiler, tmp_path, monkeypatch):
    monkeypatch.delenv("PYRBRIDGE_STALL_SECONDS")
    use_r = [sys.executable, "-c", CELL]
    with subprocess.Popen(use_r) as cut_off:
        while not any(empty_home.glob("*.partial/lib/*")):
            assert cut_off.poll() is None
            time.sleep(0.05)
        cut_off.kill()
    both = [subprocess.Popen(use_r, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [child.communicate(timeout=900)[0] for child in both] == ["(189, 10)\n"] * 2
    assert not [*empty_home.glob("*.partial"), *empty_home.glob("*.downloads")]

    pr.r.install("glmnet")
    (scratch := tmp_path / "scratch").mkdir()
    variables = current_runtime().environment(scratch)
    script = [Path(variables["R_HOME"], "bin", "Rscript"), "-e", f"cat(sprintf('%a', {LASSO}))"]
    plain = subprocess.run(script, env=variables, capture_output=True, text=True, check=True).stdout
    ours = pr.r.call("eval", pr.r.call("str2lang", LASSO))
    assert np.count_nonzero(ours) > 2 and list(ours) == list(map(float.fromhex, plain.split()))
    assert not current_runtime().compilers.exists()

    package = write_package(tmp_path, code='answer <- function() .Call("answer", PACKAGE = "tiny")')
    (package / "NAMESPACE").write_text("export(answer)\nuseDynLib(tiny)\n")
    (package / "src").mkdir()
    (package / "src" / "answer.c").write_text(C_CODE)
    (package / "src" / "twice.f90").write_text(FORTRAN_CODE)
    (package / "src" / "more.cpp").write_text('#include <string>\nstd::string text("C++");\n')
    (package / "src" / "Makevars").write_text("PKG_LIBS = $(LAPACK_LIBS) $(BLAS_LIBS) $(FLIBS)\n")
    pr.r.install(source=package)
    assert pr.r.call("tiny::answer") == 42
    assert not list(package.rglob("*.o"))

    # A session cannot drop compiled code, and says so.
    (package / "DESCRIPTION").write_text("Package: tiny\nVersion: 2.0\n")
    pr.r.install(source=package)
    with pytest.warns(pr.RWarning, match=r"keeps tiny 1\.0"):
        assert pr.r.call("tiny::answer") == 42

    stop_workers()
    moved = empty_home.rename(empty_home.with_name("moved é"))
    monkeypatch.setenv("PYRBRIDGE_HOME", str(moved))
    monkeypatch.setenv("PYRBRIDGE_CHANNEL", os.devnull)
    assert pr.r.call("tiny::answer") == 42
    assert list(pr.r.call("eval", pr.r.call("str2lang", LASSO))) == list(ours)
    assert main(["r", "status"]) == 0
    stop_workers()
    shutil.rmtree(moved)
