"""What lies below the rows that are sampled counts as much as what lies in them."""

import numpy as np
import pandas as pd
import pytest

import pyrbridge as pr
from pyrbridge.files.delimited import SAMPLE_ROWS

ROWS = 3 * SAMPLE_ROWS
rng = np.random.default_rng(0)
LONG = pd.DataFrame(
    {
        "code": rng.integers(1, 5, ROWS),
        "site": rng.choice(["Oslo", "Lima, Peru", "Zürich"], ROWS),
        "count": rng.integers(1, 1000, ROWS),
        "ill": rng.random(ROWS) < 0.5,
        "dose": rng.choice([1.1, 1.2, 2.5], ROWS),
        "x": np.where(rng.random(ROWS) < 0.1, np.nan, rng.normal(size=ROWS).round(5)),
    }
)
TEXT = LONG.to_csv(index=False, lineterminator="\n")
GOOD = "1,Oslo,5,True,1.1,0.5\n"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeff" + TEXT.replace("\n", "\r\n") + "\r\n,,,,,\r\n",
        TEXT.replace("\n", "\r"),
        "Title\n\n" + TEXT + TEXT[: TEXT.index("\n")],
        LONG.to_csv(index=False, sep=";", decimal=","),
        LONG.to_csv(index=False, decimal=","),
        LONG.to_csv(index_label=False, sep=" ", na_rep="NA"),
    ],
    ids=["plain", "Excel", "CR", "title", "semicolons", "decimal commas", "write.table"],
)
def test_a_long_table_is_read_whole(read, text):
    pd.testing.assert_frame_equal(read(text), LONG)


@pytest.mark.filterwarnings("ignore::pyrbridge.DataWarning")
@pytest.mark.parametrize(
    ("row", "name", "cell"),
    [
        ("01,Oslo,5,True,1.1,0.5", "code", "01"),
        ("1,Oslo,5,True,1.10,0.5", "dose", "1.10"),
        ("1,Oslo,none,True,1.1,0.5", "count", "none"),
        ("1,Oslo,5,maybe,1.1,0.5", "ill", "maybe"),
        ('1,Oslo,"1,234",True,1.1,0.5', "count", 1234),
        ("1,Oslo,9007199254740993,True,1.1,0.5", "count", 9007199254740993),
        ('1,"a \\"b\\"",5,True,1.1,0.5', "site", 'a "b"'),
        ('1,"C:\\data\\",5,True,1.1,0.5', "site", "C:\\data\\"),
        ('1, "Lima, Peru",5,True,1.1,0.5', "site", "Lima, Peru"),
        ('1, "Lima",5,True,1.1,0.5', "site", "Lima"),
        (GOOD + "\nSource: the clinic", "count", 5),
    ],
)
def test_the_last_row_has_its_say(read, row, name, cell):
    frame = read(TEXT + row)
    assert (len(frame), frame[name].iloc[-1]) == (ROWS + 1, cell)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("1,Oslo,True,1.1,0.5\n" + GOOD, f"Line {ROWS + 2} has 5 fields"),
        ("1,Oslo,5,True,1,1,0.5\n" + GOOD, f"Line {ROWS + 2} has 7 fields"),
        ("Second wave\n" + GOOD, f"Line {ROWS + 2} has 1 fields"),
        ('1,Oslo,5,True,1.1,"0.5\n' + GOOD, f"Line {ROWS + 2} opens a quote"),
        ("1,Tromsø,5,True,1.1,0.5".encode("cp1252"), "set encoding"),
    ],
)
def test_a_fault_far_down_is_named(read, rows, message):
    with pytest.raises(pr.InputError, match=message):
        read(TEXT.encode() + (rows if isinstance(rows, bytes) else rows.encode()))


def test_a_late_point_among_whole_numbers_is_ambiguous(read):
    text = LONG[["code", "count"]].to_csv(index=False, sep="\t") + "1\t2.256\n"
    with pytest.raises(pr.InputError, match=f"'2.256' in column 'count', line {ROWS + 2}"):
        read(text)


def test_codes_keep_their_spelling_in_a_long_stretch_without_letters(read):
    rows = 700_000  # enough for pandas to parse the file in pieces, and on several cores
    frame = read("code,n\n" + "A1,12345\n" * ROWS + "01,12345\n" * rows + "1,12345\n" * ROWS)
    assert frame.code.value_counts().to_dict() == {"01": rows, "A1": ROWS, "1": ROWS}
