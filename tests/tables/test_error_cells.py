"""A workbook's error cells make their rows invalid, and are not taken for missing values."""

import xlsxwriter

from flipsets.applicants import Column
from flipsets.tables import read_applicants


def test_an_error_cell_reads_as_it_does_in_a_csv_file(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "people.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["debt", 1, 2])
        sheet.write_column("B1", ["income", 3])
        sheet.write_formula("B3", "=1/0", value="#DIV/0!")
    (tmp_path / "people.csv").write_text("debt,income\n1,3\n2,#DIV/0!\n")
    columns = Column("debt"), Column("income")
    workbook, text = (read_applicants(tmp_path / f"people.{kind}", columns) for kind in ("xlsx", "csv"))
    assert workbook.faults == text.faults
    assert "#DIV/0!" in workbook.faults[1]
    assert workbook.row(0) == {"debt": 1, "income": 3}
