"""The table of subjects of a BIDS folder."""

import csv
import io
import unicodedata
from pathlib import Path

import pandas as pd

ID = "participant_id"
_MISSING = ("", "n/a", "na", "nan")


def read_participants(path: Path) -> pd.DataFrame:
    """Read ``participants.tsv`` as text, indexed by label without ``sub-``.

    Missing values are NaN. Empty rows, and titles above the header, are skipped.
    """
    if not path.is_file():
        raise FileNotFoundError(
            f"{path} does not exist. Groups, scores and covariates are read from it."
        )
    try:
        # One accent can be stored in two ways, which would make two groups of one.
        text = io.StringIO(unicodedata.normalize("NFC", path.read_text("utf-8-sig")))
        lines = [[c.strip() for c in row] for row in csv.reader(text, "excel-tab")]
    except (UnicodeDecodeError, csv.Error) as error:
        raise ValueError(f"{path} is not UTF-8 text. Save it as that.") from error
    start = next((i for i, cells in enumerate(lines) if ID in cells), None)
    if start is None:
        raise ValueError(
            f"{path} has no column {ID}. Save it with tabs between the columns, and "
            "their names in the first row."
        )
    header = lines[start]
    names = [name for name in header if name]
    if len(set(names)) < len(names):
        raise ValueError(f"{path} has two columns of one name. Rename one.")
    rows: dict[str, dict[str, str]] = {}
    for number, cells in enumerate(lines[start + 1 :], start + 2):
        if not any(cells) or cells == header:
            continue
        row = {k: cell for k, cell in zip(header, cells, strict=False) if k}
        # A cell too few or too many would put values under the wrong names.
        if len(row) < len(names) or any(cells[len(header) :]) or not row[ID]:
            raise ValueError(
                f"Line {number} of {path} does not have a {ID} and one cell under "
                f"each of the {len(names)} column names. Write n/a where a value is "
                "missing, and separate the cells with one tab."
            )
        label = row.pop(ID).removeprefix("sub-")
        if rows.setdefault(label, row) != row:
            raise ValueError(
                f"{path} has two different rows for sub-{label}. Keep the right one."
            )
    columns = [name for name in names if name != ID]
    table = pd.DataFrame(list(rows.values()), list(rows), columns, dtype=object)
    return table.mask(table.map(str.casefold).isin(_MISSING))


def typed(column: pd.Series) -> pd.Series:
    """Return a column as numbers if it holds those, and as categories if it does not.

    A column that holds both is refused: one ``"89+"`` must not turn ages into names.
    """
    numbers = pd.to_numeric(column, errors="coerce")
    odd = column[numbers.isna() & column.notna()]
    if odd.empty:
        return numbers
    if numbers.notna().any() or odd.str.fullmatch(r"-?\d+,\d+").all():
        raise ValueError(
            f"The column {column.name!r} of participants.tsv has {odd.iloc[0]!r} for "
            f"sub-{odd.index[0]} among numbers. Write a number with a decimal point, "
            "or n/a."
        )
    return categories(column)


def categories(column: pd.Series) -> pd.Series:
    """Return a column of categories, unless two of them differ only in their case."""
    spellings: dict[str, str] = {}
    for label, text in column.dropna().items():
        if (other := spellings.setdefault(text.casefold(), text)) != text:
            raise ValueError(
                f"The column {column.name!r} of participants.tsv has {other!r}, but "
                f"{text!r} for sub-{label}. Spell them alike."
            )
    return column
