import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import pyrbridge as pr
from pyrbridge.storage import archive as storage
from tests.frequentist.plain_r import random_frame


def round_trip(value):
    stream = io.BytesIO()
    storage.write(value, stream)
    return storage.read(stream, "memory")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "result.pyrb"
    pr.stepwise("y ~ a + g", random_frame(0, n=20)).save(path)
    return path


def rewritten(saved, path, **changes):
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, changes.get(name.partition(".")[0], lambda b: b)(old.read(name)))
    return path


def test_plain_values_come_back_with_their_types():
    value = {
        (1, "a"): [None, True, 2, 0.1, "体重", b"\0", (float("inf"),)],
        "dict": {},
        "float": (),
    }
    assert repr(round_trip(value)) == repr(value)


def test_frames_come_back_with_their_types_and_labels():
    frame = pd.DataFrame(
        {
            "text": ["a", None],
            "levels": pd.Categorical(["v", None], ["v", "u"], ordered=True),
            "terms": [("a",), ()],
            "nullable": pd.array([1, None]),
            7: [np.nan, -0.0],
        },
        index=pd.MultiIndex.from_tuples([("m", 0), ("m", 1)], names=["method", None]),
    )
    for table in (frame, frame.iloc[:0], frame.iloc[:, :0], frame.reset_index()):
        pd.testing.assert_frame_equal(round_trip(table), table)
    pd.testing.assert_series_equal(round_trip(frame["terms"]), frame["terms"])


def test_a_damaged_file_gives_an_error_or_the_same_result(saved, tmp_path):
    whole, expected, rng = saved.read_bytes(), pr.load(saved).to_json(), np.random.default_rng(0)
    refused = 0
    for position in rng.integers(len(whole), size=300):
        flipped = (
            whole[:position]
            + bytes([whole[position] ^ 1 << rng.integers(8)])
            + whole[position + 1 :]
        )
        for damaged in (flipped, whole[:position]):
            (tmp_path / "damaged").write_bytes(damaged)
            try:
                assert pr.load(tmp_path / "damaged").to_json() == expected
            except pr.InputError as error:
                refused += "damaged or is not a pyrbridge result" in str(error)
    assert refused > 400


def test_a_newer_format_asks_for_an_upgrade(saved, tmp_path):
    def newer(manifest):
        return json.dumps(json.loads(manifest) | {"version": 99, "written_by": "9.0"})

    with pytest.raises(pr.InputError, match=r"pyrbridge 9\.0 in format 99.*Upgrade"):
        pr.load(rewritten(saved, tmp_path / "newer", manifest=newer))


def test_a_pickle_inside_is_never_run(saved, tmp_path):
    stream = io.BytesIO()
    np.save(stream, np.array([{}], object))
    with pytest.raises(pr.InputError, match="allow_pickle"):
        pr.load(rewritten(saved, tmp_path / "pickled", **{"0": lambda _: stream.getvalue()}))


def test_a_failed_save_leaves_the_old_file_and_no_other(saved, tmp_path, monkeypatch):
    result, path = pr.load(saved), tmp_path / "result"
    path.write_text("old")

    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(pr.InputError, match="No space left"):
        result.save(path)
    assert path.read_text() == "old" and list(tmp_path.iterdir()) == [path]


def test_a_missing_path_is_named(saved, tmp_path):
    with pytest.raises(pr.InputError, match=r"Cannot read .*absent"):
        pr.load(tmp_path / "absent")
    with pytest.raises(pr.InputError, match=r"Cannot write .*absent"):
        pr.load(saved).save(tmp_path / "absent" / "result")


def test_provenance_reads_by_key_and_by_attribute(saved):
    provenance = pr.load(saved).provenance
    assert provenance["engine"] == provenance.engine == "native"
    assert {"pyrbridge", "python", "numpy", "numba"} <= provenance.versions.keys()
