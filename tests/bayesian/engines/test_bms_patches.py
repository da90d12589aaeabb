"""The corrections to BMS are named, and applied only to the version that they were written for."""

from pathlib import Path

import pyrbridge as pr
from pyrbridge.r.packages import bms_sums
from pyrbridge.r.transport.bridge import run_script
from tests.bayesian.oracle import linear_data

PROBE = """
probe <- function() {
  data <- cbind(sin(1:20), cos(1:20), 1:20)
  c(is.list(g_prior("hyper", data, FALSE)), any(hastings("rev.jump", 2, 0, 17) != 0))
}
"""


def test_another_version_of_bms_is_not_corrected(tmp_path):
    script = Path(bms_sums.__file__).with_name("bms.R").read_text() + PROBE
    (same := tmp_path / "same.R").write_text(script)
    (other := tmp_path / "other.R").write_text(script.replace(bms_sums.PATCHED_VERSION, "0.0.1"))
    assert run_script(same, "probe").all()
    assert not run_script(other, "probe").any()


def test_crosscheck_names_the_patches_and_the_shared_steps():
    plain, hyper = (
        " ".join(pr.crosscheck(pr.bayesian_pip, "y ~ .", linear_data(1, columns=3), g=g).notes())
        for g in ("UIP", "hyper")
    )
    assert "Both engines get the same model matrix" in plain
    assert "reseeding" in plain
    assert "pbeta" in hyper
    assert "pbeta" not in plain
