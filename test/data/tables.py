# RUN: %python %s %t
"""However a table was saved, it reads as the clean one does. What is ambiguous names its cell."""

import codecs

import numpy as np
from reading import check, check_beside, rejects, write

TABLE = [[1.5, -2], [1234.25, 0.125], [3, 40]]
CLEAN = "width,Größe\n1.5,-2\n1234.25,0.125\n3,40\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
BARE = CLEAN.partition("\n")[2]


def table(text, keys=""):
    return f"{{file: {write('t.csv', text)}, {keys}}}"


def training(text, **keys):
    return {"file": write("t.csv", text), **keys}


for text in [
    CLEAN,
    CLEAN.rstrip(),
    CLEAN + "\x1a",
    "\ufeff" + CLEAN,
    *(CLEAN.replace("\n", ending) for ending in ["\r\n", "\r", "\r\r\n", "\n\n", ",\n", "\n , \n"]),
    *(CLEAN.replace(",", separator) for separator in ["\t", ";", "|", " , ", "\u00a0,"]),
    GERMAN,
    GERMAN.replace(";", "\t"),
    "\ufeffsep=;\r\n" + GERMAN,
    '"sep=^"\n' + CLEAN.replace(",", "^"),
    '"width","Größe"\n"1.5", "-2"\n"1234.25",.125\n+3,4e1\n',
    'width,Größe\n"1,5",\N{MINUS SIGN}2\n"1234,25","0,125"\n3,40\n',
    "\n\nMeasurements\n" + CLEAN,
    "Measurements;\n;\n" + GERMAN,
    "Measurements, 2024 edition\n" + GERMAN,
    "Measurements, by Ann\n\n" + CLEAN,
    "Width\n# in cm\n" + CLEAN,
    CLEAN.replace("width,Größe", " WIDTH ,  GRÖßE"),
    CLEAN.replace("\n", ",\n", 1),
    CLEAN.encode("utf-16"),
    CLEAN.encode("utf-16-le"),
    codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    CLEAN.encode("latin-1"),
]:
    check(table(text), TABLE)
    check(table(text, "columns: [größe, width]"), np.flip(TABLE, 1))
for text in [BARE, "\ufeff" + BARE, GERMAN.partition("\n")[2], "Title\n\n" + BARE, "# made by a script\n" + BARE]:
    check(table(text), TABLE)
check(write("t.tsv", CLEAN.replace(",", "\t")), TABLE)
check(table(BARE.replace(",", " "), "separator: ' '"), TABLE)
check(table(BARE, "header: true"), TABLE[1:])
check(table("x\n1,5\n2\n3,25\n", "columns: [x]"), [1.5, 2, 3.25])
check(table("Title\n\nx\n1.234\n2\n"), [1.234, 2])
check(table("ok,v\nTRUE,inf\nfalse,-Inf\n"), [[1, np.inf], [0, -np.inf]])
check(table("a,€\n1,2\n".encode("cp1252"), "columns: [€]"), [2])
check(table(b"a,\x81\x80\x9d\n1,2\n", r'columns: ["\u0081€\u009d"]'), [2])
for encoding in "utf-16-be", "cp1252":
    check(table(("a,é\n" + "1,€\n2,é\n" * 20000).encode(encoding), "columns: [é], classes: [é, €]"), [1, 0] * 20000)
for heading, name in ("GRÖSSE", "größe"), ("ȘIR", "șir"), ("ՔԱՇ", "քաշ"), ("Cafe\u0301", "café"):
    check(table(f"a,{heading}\n1,2\n", f"columns: [{name}]"), [2])
check(table("a,😀\n1,2\n".encode("utf-16"), "columns: [😀]"), [2])

# Columns. Those that are not asked for may hold anything.
WIDE = ',note,a,A,2020\n0,"one, ""two""\r\nthree",1,2,3\n1,,4,5,6\n'
check(table(WIDE, "columns: [A, a, '2020', 0, -1]"), [[2, 1, 3, 0, 3], [5, 4, 6, 1, 6]])
check(table(WIDE, "columns: ['2:'], header: true"), [[1, 2, 3], [4, 5, 6]])
check(table("tags,y\na;b,1\nc;d,2\n", "columns: [1]"), [1, 2])
rejects(table(WIDE + "2,,x,8,9\n", "columns: [a]"), "t.csv: row 4 (line 5), column C ('a'): 'x' is not a number")
rejects(table(CLEAN, "columns: [depth]"), "no column 'depth'; it has 'width', 'Größe'")
rejects(table(CLEAN, "columns: [2]"), "no column 2: its 2 columns are counted from 0")
rejects(table("a,b,a\n1,2,3\n", "columns: [a]"), "positions 0 and 2 are both named 'a'")
rejects(table(CLEAN), "the data has the shape [3, 2], but the model needs [batch, 3]", 3)

# pandas numbers the columns that have no names.
FLOATS, WHOLE = [[1.5, 2], [4, 5.25]], [[3, 0], [0, 1]]
check(table(",0,1\n0,1.5,2.0\n1,4.0,5.25\n", "columns: ['1:']"), FLOATS)
for top in [",0,1", ",1,2", ",2023,2024", "Unnamed: 0,0,1", "id,0,1"]:
    check(table(f"{top}\n7,3,0\n2,0,1\n", "columns: ['1:']"), WHOLE)
check(table(",0\nann,3\nbob,0\n", "columns: [1]"), [3, 0])
check(table("0,1\n1.5,2.0\n4.0,5.25\n"), FLOATS)
check(table("0;1\n1,5;2,0\n4,0;5,25\n"), FLOATS)
check(table("0\n1.5\n2.0\n"), [1.5, 2])
check(table("0,1\n0.5488135,0.71518934\n"), [[0.5488135, 0.71518934]])
check(table("0,1,2\n0.5,0.25,1e-05\n"), [[0.5, 0.25, 1e-5]])
check(table("0,1,2\n0.5,2.0,7\n"), [[0.5, 2, 7]])
check(table("0,1\nTrue,False\n"), [[1, 0]])
check(table("0,1,label\n3,0,1\n0,1,0\n"), [[3, 0, 1], [0, 1, 0]])
for top in ["0,1,label", "0,1,2"]:
    check(training(f"{top}\n1.5,2.0,cat\n4.0,5.25,dog\n"), [[1.5, 2, 0], [4, 5.25, 1]])
    check(training(top + "\n3,0,cat\n0,1,dog" * 2), [[3, 0, 0], [0, 1, 1]] * 2)


def joined(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


PIXELS = np.arange(60).reshape(3, 20) % 3
check(table(joined([range(20), *PIXELS])), PIXELS)
check(table("0,1\n3,0\n0,1\n", "header: true"), WHOLE)

# Data that starts so is not lost.
for rows in [
    [[0], [0.5], [1]],
    [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]],
    [[0, 1], [1, 3], [2, 5], [3, 7]],
    [[0, 1], [0.5, 0.88], [1, 0.54]],
    [[0, 1, 2], [3, 4, 5], [6, 7, 8]],
    [[0, 1, 2], [2, 0, 1], [0, 1, 2]],
    [[1, 2], [3.0, 4.5]],
    np.arange(60).reshape(3, 20),
]:
    check(table(joined(rows)), rows)
check(training("0,1,cat\n1.5,2.0,cat\n"), [[0, 1, 0], [1.5, 2, 0]])
check(training("0,emu\n1,cat\n2,cat\n"), [[0, 1], [1, 0], [2, 0]])
LABELS = [[[0], [2], [1]], [[0, 1], [1, 0]], [[0, 1], [1, 0], [1, 1], [0, 0]], [[0, 1], [1, 0], [1, 0], [0, 1], [0, 1]]]
for rows in [
    *LABELS,
    [[0, 1, 2], [2, 0, 1], [1, 2, 0]],
    [[0, 1, 2], *np.ndindex(4, 4, 4)],
    [[0, 1], [70, 80], [75, 82]],
    [[0, 1], [3, 0], [0, 1]],
    [[0, 1], [1, 2], [2, 3], [0, 2]],
    [[0, 1], *np.ndindex(5, 5)],
    [[0, 1], [0, 0], [0, 1], [1, 0], [1, 1]],
    [[0], [70], [75], [82]],
    [[0], [0.5]],
    [[1, 2, 3], [0.5] * 3],
]:
    message = "row 1 counts up, so it could be data or the columns' numbers; say 'header: true'"
    rejects(table(joined(rows)), message, len(rows[0]))
    check(table(joined(rows), "header: false"), rows)
    check(table(joined(rows), "header: true"), rows[1:])

# Beside another input, the count of rows tells.
for rows in LABELS:
    for kept in (rows, rows[1:]):
        check_beside(len(kept), table(joined(rows)), kept)

# Marks. Other cells show what 1,234 means, or else `decimal` must.
check(table("a;b\n1,234;0,5\n", "columns: [a]"), [1.234])
check(table("a;b\n1,234;2\n", "decimal: ','"), [[1.234, 2]])
check(table("a,b\n1.234,2\n"), [[1.234, 2]])

B = "t.csv: row 3, column B ('b'): "
for text, message in [
    ("a,b\n1,2\n3,\n", B + "the cell is empty"),
    ('a,b\n1,2\n3," "\n', B + "the cell is empty"),
    *((f"a,b\n1,2\n3,{word}\n", B + f"'{word}' marks a missing value") for word in ["NaN", "NA", "#DIV/0!", "?"]),
    ("a,b\n1,2\n3,four\n", B + "'four' is not a number"),
    ("a,b\n1,2\n3,\x1b[0m\n", B + "'\\x1b[0m' is not a number"),
    *(
        (f'a,b\n1,2\n3,"{cell}"\n', B + f"'{cell}' is not a plain number")
        for cell in ["1,234.5", "1.234,5", "1 234", "1'234", "1_000", "12%", "$5", "(5)", "5 kg", "0x10", "1e999"]
    ),
    ("a,b\n0e-999,0.0\n3,1e-999\n", B + "'1e-999' is not a plain number"),
    ("a,b\n1,2024-01-30\n3,2024-01-31\n", "row 2, column B ('b'): '2024-01-30' is not a plain number"),
    ('a,b\n1,2\n3,"1,234"\n', B + "'1,234' could have a decimal mark or a thousands separator"),
    ("a;b\n1;2\n3;1.234\n", B + "'1.234' could have a decimal mark or a thousands separator"),
    ("a;b\n1,5;2\n3;1.234\n", B + "'1.234' has a thousands separator"),
    ('a,b\n1.5,2\n3,"1,234"\n', B + "'1,234' has a thousands separator"),
    ("a;b\n1,5;2\n3;2.5\n", B + "'2.5' has another decimal mark"),
    ("a,b\n1,1e39\n", "row 2, column B ('b'): '1e39' is a value that the input's F32 cannot hold"),
    ("a,b\n1,2\n3,1,234\n5,6\n", "row 3, column C (position 2): the row has 3 cells, but the table has 2"),
    ("a,b\n1,2\n3\n5,6\n", B + "the row has 1 cell"),
    ("a,b\n1,2\na,b\n3,4\n", "row 3 repeats the header"),
    ('a,b\n1,2\n3,"4\n5,6\n', "row 3, column B (position 1): its quote is never closed"),
    ('a,b\n1,2\n3,"4"5\n', "'5' follows its closing quote"),
    # A bad first row is never dropped as a title or a header.
    ("1,x\n2,3\n4,5\n", "row 1, column B (position 1): 'x' is not a number"),
    ("1,\n2,3\n4,5\n", "row 1, column B (position 1): the cell is empty"),
    ("7\n2,3\n4,5\n", "row 1, column B (position 1): the row has 1 cell"),
    ("a,b\ncm,kg\n1,2\n3,4\n", "row 2, column A ('a'): 'cm' is not a number"),
    ("x\n1,5\n2,5\n", "row 1, column B (position 1): the row has 1 cell"),
    ("0,1,2\n0.5,1,2\n", "row 1 counts up"),
    ("", "t.csv: it has no rows"),
    ("a,b\n", "could be a heading or a class"),
    ("a,é\n1,2\n".encode() + b"\xe9", "it mixes UTF-8 with another encoding, first in line 3"),
    ("a,é\n".encode() + b"\xf4\x90\x80\x80,2\n3,4\n", "another encoding, first in line 2"),
    ("a,b\n1,2\n".encode("utf-16")[:-1], "its UTF-16 is damaged in line 2"),
    (b"PK\3\4\x14\0\0\0", "not a text file; it looks like a zip archive"),
]:
    rejects(table(text), message, 2)
rejects(table('a\n1\n""\n3\n'), "row 3, column A ('a'): the cell is empty")
rejects(table("a\n1\n2.5\n"), "row 3, column A ('a'): '2.5' is a value that the input's I32 cannot hold", type="i32")

# Words.
PETS = "size,kind\n1,dog\n2, cat \n3,Ému\n4,dog\n"
check(training(PETS, columns=["kind"]), [1, 0, 2, 1], "i32")
rejects(table(PETS, "columns: [kind]"), "this data alone cannot say which number each has; list them in order")
check(table(PETS.encode("cp1252"), "classes: [Ému, dog, cat]"), [[1, 1], [2, 2], [3, 0], [4, 1]])
check(training("dog,1\ncat,2\n"), [[1, 1], [0, 2]])
check(table("y\n7\n3\n", "classes: [3, 7]"), [1, 0], "i32")
check(table("y\nNA\n1st\n", "columns: [y], classes: [1st, NA]"), [1, 0], "i32")
for text in ["dog\ncat\ndog\ncat\n", "kind\ndog\ncat\ndog\ncat\n"]:
    check(training(text), [1, 0, 1, 0], "i32")
rejects(table("dog\ncat\nemu\n"), "row 1, column A (position 0): 'dog' could be a heading or a class")
rejects(table(PETS, "columns: [1], classes: [cat, dog]"), "row 4, column B ('kind'): 'Ému' is an unknown class")
rejects(training(PETS + "5,\n", columns=[1]), "row 6, column B ('kind'): the cell is empty")
for cell, cause in {"3": "stands among words", "N/A": "marks a missing value"}.items():
    rejects(training(f"{PETS}5,{cell}\n", columns=[1]), f"row 6, column B ('kind'): '{cell}' {cause}")
