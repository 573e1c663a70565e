from collections import Counter
from pathlib import Path

import openpyxl
import pytest

from debiaskit.harness import UserError
from debiaskit_tools._image_commands import Audit
from debiaskit_tools._input.dataset import make_dataset, read_input

ROWS = [
    ("pics/a.png", "01", "Zürich", "train"),
    ("pics/b c.png", "NA", "Bern", "val"),
    ("pics/é.png", "1", "Bern", "test"),
]
CLEAN = "path,label,site,split\n" + "".join(",".join(row) + "\n" for row in ROWS)


def touch(*names):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()


def read(source, **flags):
    """Of a file or folder, or of the bytes of a table."""
    touch(*(row[0] for row in ROWS))
    if isinstance(source, bytes):
        Path("table.csv").write_bytes(source)
        source = "table.csv"
    return read_input(Audit(input=Path(source), out=Path("out"), **flags))


def rows(found):
    return [(item.name, item.label, *item.cells, item.split) for item in found.items]


SAVED = {
    "clean": CLEAN.encode(),
    "semicolons": CLEAN.replace(",", ";").encode(),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "a title": f"Scans, May\n\n{CLEAN}".encode(),
    "Excel's separator line": f"sep=;\n{CLEAN.replace(',', ';')}".encode(),
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n").encode(),
    "stray spaces": CLEAN.replace(",", " , ").encode(),
    "capitals": CLEAN.replace("path,label", "Path,LABEL").replace("train", "Train").encode(),
    "backslashes": CLEAN.replace("pics/", ".\\pics\\").encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_table_reads_alike_however_it_was_saved(how):
    found = read(SAVED[how])
    assert (rows(found), found.groups) == (ROWS, ["site"])


def test_a_workbook_reads_as_it_is_shown():
    book = openpyxl.Workbook()
    book.active.append(["Only a remark"])
    sheet = book.create_sheet("Images")
    for row in [["Scans"], [], ["path", "label", "site", "split"], *ROWS]:
        sheet.append(row)
    sheet["B4"], sheet["B6"], sheet["B4"].number_format = 1, 1.0, "00"
    book.save("table.xlsx")
    assert rows(read("table.xlsx")) == ROWS
    book.copy_worksheet(sheet)
    book.save("table.xlsx")
    with pytest.raises(UserError, match="choose with --sheet"):
        read("table.xlsx")
    assert rows(read("table.xlsx", sheet="Images")) == ROWS


def test_waterbirds():
    found = read(
        b"img_id,img_filename,y,split,place,place_filename\n"
        b"1,pics/a.png,1,2,1,/o/ocean/00002178.jpg\n"
        b"2,pics/b c.png,0,0,0,/f/forest/00000065.jpg\n"
    )
    assert [(item.label, item.split) for item in found.items] == [("1", "test"), ("0", "train")]
    assert (found.groups, found.column("place")) == (["place"], ["1", "0"])


def test_odd_rows_are_counted_and_named():
    touch("d.png", "e.png", "f.png")
    odd = "gone.png,NA,,train\nd.png,,,train\ne.png,na,,train\nf.png,NA,,test\nf.png,1,,test\n"
    found = read((CLEAN + odd).encode())
    assert found.notes.counts == {"missing": 1, "no_label": 1, "respelt": 1, "torn": 1}
    assert all(
        name in str(found.notes.lines) for name in ("gone.png", "d.png", "na as NA", "f.png")
    )
    assert [item.label for item in found.items] == ["NA", "01", "NA", "1"]


@pytest.mark.parametrize(
    ("table", "flags", "message"),
    [
        (CLEAN.replace("site", "class"), {}, "label, class could each be the label"),
        (CLEAN, {"group": ("sites",)}, "the nearest: site"),
        (CLEAN, {"label": "site", "group": ("site",)}, "given for two things"),
        (CLEAN.replace("val", "holdout"), {}, "has holdout; use train, val and test"),
        (CLEAN.partition("\n")[2], {}, "has no header"),
        (CLEAN.replace("Zürich", "Zürich, Nord"), {}, "row 2, has more cells"),
        (CLEAN.replace("Zürich", '"Zürich'), {}, "a quote is never closed"),
        (CLEAN.replace("pics", "elsewhere"), {}, "Paths count from the table's folder"),
        ("path,label\npics/a.png,cat\npics/é.png,Cat\n", {}, "only one class"),
    ],
)
def test_a_table_that_cannot_be_used_gets_the_cause(table, flags, message):
    with pytest.raises(UserError, match=message):
        read(table.encode(), **flags)


def test_folders_with_and_without_splits():
    touch("a/Train/cat/1.JPG", "a/valid/dog/deep/2.png", "a/Train/cat/.DS_Store", "a/loose.png")
    touch("b/train/1.png", "b/bus/1.png", "b/bus/Thumbs.db")
    assert rows(found := read("a")) == [
        ("Train/cat/1.JPG", "cat", "train"),
        ("valid/dog/deep/2.png", "dog", "val"),
    ]
    assert found.notes.counts == {"no_label": 1}
    assert rows(read("b")) == [("bus/1.png", "bus", ""), ("train/1.png", "train", "")]


def test_a_made_split_is_stratified_and_ignores_the_order_of_rows():
    lines = [f"{n}.png,{n % 2},{int(n >= 80)}" for n in range(100)]
    touch(*(f"{n}.png" for n in range(100)))
    first, again = (
        make_dataset(read("\n".join(["path,label,site", *order]).encode()), seed=0)
        for order in (lines, lines[::-1])
    )
    assert first.splits.tolist() == again.splits.tolist()
    assert "so one was made" in first.collection.notes.lines[-1]
    sizes = Counter(zip(first.labels.codes, first.combined.codes, first.splits, strict=True))
    for label in (0, 1):
        found = [sizes[label, site, split] for site in (0, 1) for split in ("train", "val", "test")]
        assert found == [28, 4, 8, 7, 1, 2]
