import shutil

import pyrbridge as pr
from pyrbridge.cli import main
from pyrbridge.r.runtime.locate import current_runtime
from pyrbridge.r.runtime.repair import find_damage


def test_status_names_lost_and_changed_files_and_repair_restores_them(channel, be_on, capsys):
    channel.add_r("osx-arm64")
    be_on("osx-arm64")
    for name in ("BMS", "MASS", "rpart"):
        pr.r.install(name)
    runtime = current_runtime()
    assert find_damage(runtime) == {}
    rpart, mass, _ = runtime.layers()
    changed, lost = runtime.prefix / "lib" / "libR.so", mass / "lib/R/library/MASS/DESCRIPTION"
    changed.write_text("4.5.X")  # of the same size
    lost.unlink()
    shutil.rmtree(rpart)

    assert main(["r", "status"]) == 1
    said = capsys.readouterr().out
    assert all(str(part) in said for part in (changed, lost, rpart, "pyrbridge r repair"))
    assert main(["r", "repair"]) == 0
    assert (find_damage(runtime), changed.read_text(), lost.exists()) == ({}, "4.5.3", True)
    assert (runtime.layers()[0] / "lib/R/library/rpart").exists()
