"""Every way of saving a table gives the same applicants, and what is ambiguous is refused by name."""

import gzip
import json
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

from flipsets.applicants import Column
from flipsets.errors import DataError
from flipsets.tables import delimited, files, one_applicant, read_applicants
from flipsets.tables.source import Source

COLUMNS = (Column("income"), Column("owns", boolean=True), Column("job", ("skilled", "none", "a, b")))
ROWS = {"income": [1234.5, 0.1, None], "owns": [1, 0, 1], "job": ["skilled", "none", "a, b"]}
EXPECTED = [[1234.5, 0.1, np.nan], [1, 0, 1], [0, 1, 2]]
CLEAN = 'income,owns,job\n1234.5,1,skilled\n0.1,0,none\n,1,"a, b"\n'
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": 'Loan book, "Q3"\n\nas of today,,\n' + CLEAN,
    "empty rows": CLEAN.replace("skilled\n", "skilled\n\n,,\n  \n") + "\n\n",
    "semicolons": "sep=;\nincome;owns;job\n1.234,5;1;skilled\n0,1;0;none\n;1;a, b\n",
    "tabs": "income\towns\tjob\n1234.5\t1\tskilled\n0.1\t0\tnone\nNA\t1\ta, b\n",
    "reordered": 'job,,note,owns,income\nskilled,1,"x\ny",1,1234.5\nnone,2,5\'10",0,0.1\n"a, b",3,,1\n',
    "spaces and case": ' Income , OWNS ,Job\n 1234.5 , 1, SKILLED \n0.1 ,0,none \n n/a,1, "A,  b"\n',
    "words": 'income,owns,job\n"$1,234.50",yes,skilled\n1e-1,FALSE,none\nnull,Y,"a, b"\n',
}


def saved(tmp_path, text, name="data.csv"):
    (path := tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def assert_expected(applicants):
    assert not applicants.faults
    np.testing.assert_array_equal(applicants.values, EXPECTED)
    assert applicants.texts[2].tolist() == ROWS["job"]


@pytest.mark.parametrize("block", [1, 2**22])
@pytest.mark.parametrize("form", SAVED)
def test_csv_as_people_save_it(tmp_path, monkeypatch, form, block):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    assert_expected(read_applicants(saved(tmp_path, SAVED[form]), COLUMNS))


def test_other_files(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_CHARACTERS", 1)
    frame = pl.DataFrame(ROWS)
    frame.with_columns(pl.col("income").cast(pl.Float32)).write_parquet(tmp_path / "a[1].parquet")
    frame.write_ndjson(tmp_path / "a.jsonl")
    saved(tmp_path, "\r\n\r\n".join(map(json.dumps, pd.DataFrame(ROWS).to_dict("records"))), "nan.jsonl")
    saved(tmp_path, gzip.compress(CLEAN.encode()), "a.csv.gz")
    for path in tmp_path.iterdir():
        assert_expected(read_applicants(path, COLUMNS))


def test_workbook_keeps_digits_and_typed_ids(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "income is monthly")
        sheet = book.add_worksheet("Data")
        rows = [["Title"], [], ["id", "income", "owns"], ["007", 0.123456789012345, True], [], [8, "2.5", 0]]
        for i, row in enumerate(rows):
            sheet.write_row(i + 1, 1, row)
    (block,) = Source(path, COLUMNS[:2], ["id"]).blocks()
    assert block.applicants.values.tolist() == [[0.123456789012345, 2.5], [1, 0]]
    assert block.labels["id"].to_list() == ["007", "8"]


def test_two_sheets_that_fit_need_a_choice(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        for year in (2025, 2026):
            book.add_worksheet(str(year)).write_column(0, 0, ["income", year + 0.125])
    with pytest.raises(DataError, match="--sheet"):
        read_applicants(path, COLUMNS[:1])
    assert read_applicants(path, COLUMNS[:1], sheet="2026", decimal="comma").values.tolist() == [[2026.125]]


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(ROWS),
        pd.DataFrame(ROWS).astype({"income": "float32", "owns": bool, "job": "category"}),
        pd.DataFrame(ROWS).astype({"income": "Float32", "owns": "boolean", "job": object}),
        pd.DataFrame({**ROWS, "income": [Decimal("1234.5"), "0.1", pd.NA]}),
        pl.DataFrame(ROWS).cast({"owns": pl.Boolean, "job": pl.Categorical}).lazy(),
        pa.table(ROWS),
        ROWS,
        pl.DataFrame(ROWS).to_dicts(),
        pl.DataFrame(ROWS).rows(),
        pd.DataFrame(ROWS).to_numpy(),
        pd.DataFrame(ROWS).to_records(),
    ],
    ids=lambda frame: type(frame).__name__,
)
def test_frames_and_arrays(frame):
    assert_expected(read_applicants(frame, COLUMNS))


CELLS = [
    "1",
    " 2.5",
    "1e3",
    "-0",
    "+.5",
    "1,5",
    "1,234",
    "1 234",
    "(5)",
    "abc",
    "inf",
    "1e999",
    "NaN",
    "",
    "TRUE",
    "0x1",
]


@pytest.mark.parametrize("column", [*COLUMNS, Column("grade", ("1", "2.5", "no"))], ids=lambda c: c.name)
def test_a_cell_means_the_same_alone_and_in_a_column(column):
    together = read_applicants({column.name: CELLS}, (column,))
    for row, cell in enumerate(CELLS):
        alone = one_applicant({column.name: cell}, (column,))
        assert repr(alone.values[0, 0]) == repr(together.values[0, row])
        assert alone.faults.get(0) == together.faults.get(row)


def test_a_bad_cell_costs_only_its_row(tmp_path):
    text = 'income,owns,job\nlots,1,none\n1,2,none\ninf,1,none\n"1,234",1,none\n1,234,1,none\n5,1,none\n'
    applicants = read_applicants(saved(tmp_path, text), COLUMNS)
    assert [fault.split(";")[0] for fault in applicants.faults.values()] == [
        "income: 'lots' is not a number",
        "owns: 2 is neither 0 nor 1",
        "income: 'inf' is not a number",
        "income: '1,234' is ambiguous: it is 1234 with --decimal point and 1.234 with --decimal comma",
        "the row has more cells than the header's 3",
    ]
    assert applicants.row(5) == {"income": 5, "owns": 1, "job": "none"}


@pytest.mark.parametrize(
    ("cells", "options", "first"),
    [
        ("1,234;x\n2,5;x", {}, 1.234),
        ("1.234;x\n2,5;x", {}, 1234),
        ("1.234;x\n2.5;x", {}, 1.234),
        ("1.234;x\n2;x", {}, None),
        ("1,234;x\n2;x", {}, None),
        ("1,234;x", {"decimal": "point"}, 1234),
        ("1,234;x", {"decimal": ","}, 1.234),
    ],
)
def test_decimal_mark_is_shown_by_the_file_or_asked_for(tmp_path, cells, options, first):
    applicants = read_applicants(saved(tmp_path, f"income;note\n{cells}\n"), COLUMNS[:1], **options)
    assert applicants.cell(0, 0) == first
    assert ("--decimal" in applicants.faults.get(0, "")) == (first is None)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CLEAN.replace("income", "incme"), "no column 'income'; did you mean 'incme'"),
        ("a.csv", "income,owns,job,income \n1,1,none,2\n", "columns 1 and 4 are both named 'income'"),
        ("a.csv", (CLEAN + "1,1,café\n").encode("cp1252"), "--encoding"),
        ("a.csv", CLEAN.encode("utf-16-le"), "--encoding"),
        ("a.csv", CLEAN + '1,1,"open\n2,1,none\n', "quotation mark .* '1,1,\"open'"),
        ("a.csv", "\n\n", "empty"),
        ("a.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged"),
        ("a.jsonl", '{"income": 1}\n[1]\n', "line 2"),
        ("a.parquet", CLEAN, "cannot be read"),
        ("a.xlsx", CLEAN, "cannot be read"),
        ("a.csv", "x" * 2000, "past the limit"),
    ],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setattr(delimited, "LINE_LENGTH", 1000)
    with pytest.raises(DataError, match=f"{name}: .*{message}") as caught:
        read_applicants(saved(tmp_path, content, name), COLUMNS)
    assert "\n" not in str(caught.value)


def test_a_row_of_totals_is_no_applicant(tmp_path):
    applicants = read_applicants(
        saved(tmp_path, "name,income\nTotally,1.234.567\nb,5-\nTotal,9\n"), COLUMNS[:1]
    )
    assert applicants.values[0, :2].tolist() == [1234567, -5]
    assert list(applicants.faults) == [2]


def test_encoding_option(tmp_path):
    assert_expected(read_applicants(saved(tmp_path, CLEAN.encode("utf-16")), COLUMNS, encoding="utf-16"))


def test_levers_and_ratios_are_not_read():
    columns = (Column("x"), Column("lever", in_data=False, start=3.0), Column("ratio", in_data=False))
    for applicants in (
        read_applicants(np.array([[0.1]], "f4"), columns),
        one_applicant([np.float32(0.1)], columns),
    ):
        np.testing.assert_array_equal(applicants.values, [[0.1], [3], [np.nan]])


def test_one_applicant_in_any_form():
    frame = pd.DataFrame(ROWS)
    forms = [frame.iloc[0], frame[:1], pl.DataFrame(ROWS)[:1], pa.table(ROWS)[:1], next(frame.itertuples())]
    for form in [*forms, {"INCOME": "1234.5", "owns": True, "job ": "Skilled"}]:
        assert one_applicant(form, COLUMNS).row(0) == {"income": 1234.5, "owns": 1, "job": "skilled"}
    with pytest.raises(DataError, match="3 rows"):
        one_applicant(frame, COLUMNS)


def test_one_applicant_needs_no_frame_library():
    code = "import sys, flipsets.tables; sys.exit(bool({'polars', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_decimal_comma_applies_to_text_and_never_to_numbers(tmp_path):
    cells = [1.234, "1.234", "1,234"]
    sources = [
        [{"income": cell} for cell in cells],
        pd.DataFrame({"income": [Decimal("1.234"), *cells[1:]]}),
        pd.DataFrame({"income": pd.Categorical(cells)}),
        pl.DataFrame({"income": pl.Series(cells, dtype=pl.Object)}),
        saved(tmp_path, "\n".join(json.dumps({"income": cell}) for cell in cells), "a.jsonl"),
    ]
    for source in sources:
        assert read_applicants(source, COLUMNS[:1], decimal="comma").values.tolist() == [[1.234, 1234, 1.234]]


def test_a_model_without_column_names_is_told_how_to_get_them():
    with pytest.raises(DataError, match=r"no column 'f0'; if the model has no column names.*features = "):
        read_applicants(ROWS, (Column("f0"),))
