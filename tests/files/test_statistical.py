"""The files of Stata, SPSS and R."""

import gzip

import pandas as pd
import pyreadstat
import pytest
import rdata

from socialtom import InputError
from socialtom.files import sheets
from socialtom.files.tables import read_table

FRAME = pd.DataFrame({"who": [1, 2, 3], "mood": [1, 2, 3], "sent": [1, 2, 3], "age": [7, 99, 8]})
LABELS = {
    "who": {1: "ana", 2: "Zoë"},
    "mood": {1: "other", 2: "other", 3: "glad"},
    "sent": {1: "$0", 2: "$5", 3: "$10"},
}


@pytest.mark.parametrize("suffix", [".dta", ".sav"])
def test_labels_are_read_whatever_another_variable_has(tmp_path, suffix):
    path = tmp_path / f"t{suffix}"
    if suffix == ".dta":
        FRAME.replace(99, None).astype(float).to_stata(path, version=118, value_labels=LABELS)
    else:
        pyreadstat.write_sav(
            FRAME, path, variable_value_labels=LABELS, missing_ranges={"age": [99]}
        )
    table = read_table(path)
    assert table.text("who").tolist() == ["ana", "Zoë", "3"]
    assert table.numbers("who").tolist() == [1, 2, 3]
    assert table.text("mood").tolist() == ["other (1)", "other (2)", "glad"]
    assert table.numbers("sent").tolist() == [0, 5, 10]
    assert table.blank("age").tolist() == [False, True, False]


def test_r_gives_the_data_frame_that_has_the_columns(tmp_path):
    frame = pd.DataFrame({"who": pd.Categorical(["Zoë", None, "ana"]), "sent": [3, 4.5, None]})
    rdata.write_rds(tmp_path / "t.rds", frame, compression="xz")
    rdata.write_rda(tmp_path / "t.RData", {"ages": frame[["who"]], "n": 3, "choices": frame})
    for name in ("t.rds", "t.RData"):
        table = read_table(tmp_path / name, ["who", "sent"])
        assert table.text("who", allow_empty=True).tolist() == ["Zoë", "", "ana"]
        assert table.numbers("sent", allow_empty=True)[:2].tolist() == [3, 4.5]
    with pytest.raises(InputError, match='"ages" and "choices" could each be the table'):
        read_table(tmp_path / "t.RData", ["who"])
    rdata.write_rds(tmp_path / "t.rds", 3)
    with pytest.raises(InputError, match="holds no data frame"):
        read_table(tmp_path / "t.rds")


def falling(length):
    """What R 4 writes for `saveRDS(data.frame(trial = length:1), ascii = TRUE)`."""
    words = (
        f"A 3 263169 197888 5 UTF-8 787 1 238 2 1 262153 14 compact_intseq 2 1 262153 4 base 2 13 "
        f"1 13 254 14 3 {length} {length} -1 254 1026 1 262153 5 names 16 1 262153 5 trial 1026 1 "
        f"262153 5 class 16 1 262153 10 data.frame 1026 1 262153 9 row.names 13 2 NA -{length} 254 "
    )
    return words.replace(" ", "\n")


def test_rs_sequences_may_fall_and_keep_to_the_limits(tmp_path, monkeypatch):
    path = tmp_path / "t.rds"
    path.write_text(falling(4))
    assert read_table(path).numbers("trial").tolist() == [4, 3, 2, 1]
    path.write_text(falling(2_000_000_000))
    with pytest.raises(InputError, match=r"limit of .* cells"):
        read_table(path)
    path.write_bytes(gzip.compress(bytes(60_000)))
    monkeypatch.setattr(sheets, "MAX_BYTES", 50_000)
    with pytest.raises(InputError, match="limit of 50,000 bytes once unpacked"):
        read_table(path)


@pytest.mark.parametrize(("name", "program"), [("t.rda", "R"), ("t.sav", "SPSS")])
def test_a_damaged_file_is_refused_by_its_format(tmp_path, name, program):
    (tmp_path / name).write_text("who,sent\nana,3\n")
    with pytest.raises(InputError, match=f"{name}: not a readable {program} file"):
        read_table(tmp_path / name)
