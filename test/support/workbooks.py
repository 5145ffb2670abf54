"""Writes the workbooks that the XLSX tests read, with two independent writers, into a folder."""
import datetime
import os
import sys

import openpyxl
import xlsxwriter
from openpyxl.comments import Comment
from openpyxl.styles import Font, PatternFill

os.chdir(sys.argv[1])


def sheet(book, title, rows):
    made = book.create_sheet(title)
    for row in rows:
        made.append(row)
    return made


def workbook():
    book = openpyxl.Workbook()
    book.remove(book.active)
    return book


book = workbook()
sheet(book, "Cover", [["Penetration test"], ["Version", 2]])
main = sheet(book, "Scope", [
    ["Acme assets"],
    [],
    ["Host", "Ports", "In scope?"],
    ["a.acme.example", 443, "Yes"],
    ["b.acme.example"],
    ["struck.acme.example", None, True],
    ["hidden.acme.example", None, True],
    [192168100200, None, True],
    ["grouped.acme.example", 22443, True],
    ["dated.acme.example", datetime.date(2026, 1, 10), True],
    ["broken.acme.example", "#REF!", True],
    ["no.acme.example", None, False],
])
main.merge_cells("B4:B5")
main.merge_cells("C4:C5")
main["A6"].font = Font(strike=True)
main.row_dimensions[7].hidden = True
main["B9"].number_format = "#,##0"
sheet(book, "Out of scope", [["pay.acme.example"]]).sheet_state = "hidden"
sheet(book, "Targets", [["old.acme.example"]]).sheet_state = "hidden"
sheet(book, "Testers", [["IP"], ["198.51.100.7"]])
book.save("client.xlsx")

book = workbook()
main = sheet(book, "Sheet1", [["Host"]] + [[f"{name}.acme.example"] for name in "abcd"])
main["A1"].fill = PatternFill("solid", fgColor="0000FF")
main["A3"].comment = Comment("Legal said no", "")
main["A4"].fill = PatternFill("solid", fgColor="FF0000")
main["A5"].font = Font(color="808080")
for (cell,) in sheet(book, "Phase two", [["e.acme.example"], ["f.acme.example"]]):
    cell.fill = PatternFill("solid", fgColor="00FF00")
book.save("marked.xlsx")

for name, cell in [("tall", "A1048576"), ("wide", "XFD1")]:
    book = workbook()
    sheet(book, "Scope", [["a.acme.example"]])[cell] = "b.acme.example"
    book.save(f"{name}.xlsx")

with xlsxwriter.Workbook("rich.xlsx") as book:
    page = book.add_worksheet()
    page.write_column("B3", ["URL", "https://a.acme.example/?a&b"])
    page.write_rich_string("B5", "b.acme.example, ", book.add_format({"font_strikeout": 1}), "c.acme.example")
    page.write_formula("B6", '="d."&"acme.example"', None, "d.acme.example")
    page.write_blank("B1000000", None, book.add_format({"bold": 1}))
