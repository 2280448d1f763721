"""``gallae fill`` on a formatted workbook of 100,000 rows, beside openpyxl opening and saving it.

GALLAE_DATA=FOLDER python benchmarks/fill.py [--rows N] [--labelled N]
"""

import argparse
import datetime
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import openpyxl
import xlsxwriter
from contenders import read


def write_workbook(path: Path, texts: list[str], labels: list[str | None]) -> None:
    with xlsxwriter.Workbook(path) as book:
        sheet, boxed = book.add_worksheet(), book.add_format({"border": 1})
        dated = book.add_format({"border": 1, "num_format": "yyyy-mm-dd"})
        sheet.write_row(0, 0, ["번호", "접수일", "내용", "분류"], book.add_format({"bold": True}))
        for row, (text, label) in enumerate(zip(texts, labels, strict=True), 1):
            sheet.write_number(row, 0, row, boxed)
            sheet.write_datetime(row, 1, datetime.date(2026, row % 12 + 1, 1), dated)
            sheet.write_string(row, 2, text, boxed)
            sheet.write(row, 3, label, boxed)
        sheet.autofilter(0, 0, len(texts), 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--labelled", type=int, default=1000)
    asked = parser.parse_args()
    texts, labels = read(Path(os.environ["GALLAE_DATA"], "nsmc", "train.tsv"))
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "reviews.xlsx")
        blanks = [None] * (asked.rows - asked.labelled)
        write_workbook(source, texts[: asked.rows], [*labels[: asked.labelled], *blanks])
        start = time.perf_counter()
        command = [sys.executable, "-m", "gallae", "fill", source]
        subprocess.run(command, check=True, capture_output=True)
        filled = time.perf_counter()
        openpyxl.load_workbook(source).save(Path(folder, "copy.xlsx"))
        ours, peer = filled - start, time.perf_counter() - filled
    print(f"gallae fill {ours:.1f} s, openpyxl's copy {peer:.1f} s: {ours / peer:.1f} times")


if __name__ == "__main__":
    main()
