"""Reads users' tables, as people save them. Errors name the file, the column and the row."""

import csv
import difflib
import itertools
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from trifactor.core.errors import InputError

TableSource: TypeAlias = str | os.PathLike | pd.DataFrame

MAX_FILE_BYTES = 2_000_000_000
SAMPLE_LINES = 200  # the separator and the header are looked for in these
SEPARATORS = "\t;,|"
MISSING = frozenset({"", "na", "n/a", "nan", "<na>", "#n/a", "null"})
TRUTH = {"true": 1.0, "yes": 1.0, "y": 1.0, "t": 1.0, "false": 0.0, "no": 0.0, "n": 0.0, "f": 0.0}
SUMMARIES = frozenset({"total", "totals", "grandtotal", "sum", "mean", "average"})
DECIMAL_COMMA = r"[+-]?\d*,\d+(?:e[+-]?\d+)?"
THOUSANDS = r"[+-]?[1-9]\d{0,2}[,.]\d{3}"


def name_key(name: object) -> str:
    """Names match whatever their letter case, spaces and punctuation: "Next state" is "next_state"."""
    return re.sub(r"[\W_]+", "", str(name).casefold())


@dataclass(frozen=True)
class UserTable:
    """A table's cells, to be taken a column at a time as numbers, flags or labels.

    name   the file's name, for messages
    cells  indexed by the row that the user sees: a file's line from 1, or a data frame's position from 0
    """

    name: str
    cells: pd.DataFrame
    separator: str = ","

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def columns(self) -> list[str]:
        return list(self.cells.columns)

    def find(self, *names: str) -> str | None:
        """The table's own spelling of the first of `names` that it has."""
        for name in names:
            matches = [each for each in self.columns if name_key(each) == name_key(name)]
            if len(matches) > 1 and matches.count(name) != 1:
                raise InputError(
                    f'{self.name} has {len(matches)} columns named "{name}"; rename all but one.'
                )
            if matches:
                return name if name in matches else matches[0]
        return None

    def require(self, *names: str, advice: str = "") -> str:
        """As `find`, but the column must be there."""
        if (found := self.find(*names)) is not None:
            return found
        nearest = difflib.get_close_matches(names[0], self.columns, n=1)
        suggestion = f' Did you mean "{nearest[0]}"?' if nearest else ""
        listed = ", ".join(self.columns[:30]) + (" ..." if len(self.columns) > 30 else "")
        message = f'{self.name} has no column "{names[0]}".{suggestion} Its columns are: {listed}. {advice}'
        raise InputError(message.strip())

    def select(self, keep: np.ndarray) -> "UserTable":
        """Some of the rows, by mask or by position. They keep their row numbers."""
        return UserTable(self.name, self.cells.iloc[keep], self.separator)

    def error(self, column: str, position: int, problem: str) -> InputError:
        """An error about the cell at `position`, counted from 0, whose content leads the message."""
        column = self.require(column)
        cell = self.cells[column].iloc[position]
        found = "an empty cell" if pd.isna(cell) or not str(cell).strip() else f'"{str(cell).strip()[:60]}"'
        row = self.cells.index[position]
        return InputError(f'{self.name}, column "{column}", row {row}: found {found}; {problem}')

    def refuse(self, column: str, wrong: np.ndarray, problem: str) -> None:
        """Raise `error` for the first row that the mask `wrong` marks, if any."""
        if wrong.any():
            raise self.error(column, int(wrong.argmax()), problem)

    def numbers(self, column: str, *, allow_missing: bool = False, whole: bool = False) -> np.ndarray:
        """Finite floats, with NaN for allowed missing cells. True, false, yes and no are 1 and 0."""
        values, missing = self._parse(column)
        wrong = ~np.isfinite(values) | (whole and values != np.round(values))
        self.refuse(column, wrong & ~(missing & allow_missing), f"expected a {'whole ' * whole}number.")
        return values

    def flags(self, column: str) -> np.ndarray:
        values, _ = self._parse(column)
        self.refuse(column, ~np.isin(values, (0, 1)), "expected 0 or 1, true or false, or yes or no.")
        return values == 1

    def labels(self, column: str, *, allow_missing: bool = False) -> pd.Categorical:
        """Sorted categories: numbers if all cells are numbers, or else text.

        Spellings that differ only in letter case, width or the kind of space become the first one met.
        """
        codes, texts = self._distinct(column)
        keys = texts.str.normalize("NFKC").str.casefold()
        missing = keys.isin(MISSING)
        if not allow_missing:
            self.refuse(column, missing.to_numpy()[codes], "expected a label.")
        names = texts.groupby(keys).transform("first")[~missing]
        pointed = names.str.replace(",", ".")
        numbers = pd.to_numeric(pointed, errors="coerce").astype(float)
        if (numbers.abs() < 2**53).all():
            if (numbers % 1 == 0).all():
                names = numbers.astype(np.int64)
            elif numbers.nunique() == pointed.nunique():  # sessions 1.1 and 1.10 stay apart, as text
                names = numbers
        distinct = pd.Categorical(names)
        recoded = np.full(len(texts), -1)
        recoded[~missing] = distinct.codes
        return pd.Categorical.from_codes(recoded[codes], distinct.categories)

    def values(self, column: str) -> np.ndarray | pd.Categorical:
        """For a column of unknown kind: numbers if all its filled cells are numbers, or else labels."""
        values, missing = self._parse(column)
        if (np.isnan(values) & ~missing).any():
            return self.labels(column, allow_missing=True)
        return (
            values.astype(np.int64) if ((abs(values) < 2**53) & (values == values.round())).all() else values
        )

    def _distinct(self, column: str) -> tuple[np.ndarray, pd.Series]:
        """Each row's index into the column's distinct texts. Text is slow, so each is handled once."""
        codes, distinct = pd.factorize(self.cells[self.require(column)])
        texts = [unicodedata.normalize("NFC", str(each)).strip() for each in distinct]
        return codes, pd.Series([*texts, ""], dtype=object)  # a missing cell's code is -1

    def _parse(self, column: str) -> tuple[np.ndarray, np.ndarray]:
        """The column as floats, NaN where it holds no number, and which cells are missing."""
        cells = self.cells[self.require(column)]
        if cells.dtype.kind in "biuf":
            values = cells.to_numpy(dtype=float, na_value=np.nan, copy=True)
            return values, np.isnan(values)
        codes, texts = self._distinct(column)
        texts = texts.str.casefold().str.replace("\N{MINUS SIGN}", "-")
        commas = texts.str.fullmatch(DECIMAL_COMMA).to_numpy(bool)
        if commas.any():
            doubtful = texts.str.fullmatch(THOUSANDS).to_numpy(bool)
            points = texts.str.contains(".", regex=False).to_numpy(bool)
            if points.any() or (self.separator != ";" and doubtful[commas].all()):
                problem = "a comma here could mark thousands or decimals. Write numbers as 1234.5."
                self.refuse(column, commas[codes], problem)
            texts = texts.where(~commas, texts.str.replace(",", "."))
        values = np.array([TRUTH[text] if text in TRUTH else _number(text) for text in texts])
        return values[codes], texts.isin(MISSING).to_numpy()[codes]


def _number(text: str) -> float:
    try:
        return np.nan if "_" in text else float(text)  # Python would read 1_2 as 12
    except ValueError:
        return np.nan


def read_table(source: TableSource, *, expect: Iterable[str] = (), name: str = "The table") -> UserTable:
    """Read a UTF-8 file with commas, semicolons, tabs or bars between its cells, or take a data frame.

    Titles above the header, empty rows and empty columns are passed over.

    expect  column names, any one of which marks the header
    name    what messages call a data frame
    """
    if isinstance(source, pd.DataFrame):
        named = [each for each in source.index.names if each is not None and each not in source.columns]
        cells = (source.reset_index(named) if named else source).reset_index(drop=True)
        table = UserTable(name, cells.rename(columns=lambda each: str(each).strip()))
    elif isinstance(source, str | os.PathLike):
        table = _read_file(Path(source), {name_key(each) for each in expect})
    else:
        raise InputError(f"{name} is a {type(source).__name__}; expected a file's name or a data frame.")
    empty = np.ones(len(table), bool)
    for _, column in table.cells.items():
        if empty.any():
            empty &= _blank(column)
    if empty.all():
        raise InputError(f"{table.name} has no rows of data.")
    table = table.select(~empty) if empty.any() else table
    _refuse_summary_row(table)
    return table


def _refuse_summary_row(table: UserTable) -> None:
    """A spreadsheet's closing "Total" would otherwise pass for one more trial or unit."""
    first = table.cells.iloc[:, 0]
    if name_key(first.iloc[-1]) in SUMMARIES and len(first) > 1 and (first == first.iloc[-1]).sum() == 1:
        raise InputError(
            f'{table.name}, row {first.index[-1]}: found "{first.iloc[-1]}", which looks like a summary '
            "of the rows above. Remove that row, or rename it if it is data."
        )


def _blank(column: pd.Series) -> np.ndarray:
    if column.dtype.kind in "biuf":
        return column.isna().to_numpy()
    return (column.isna() | column.isin(["", " "])).to_numpy()


def _read_file(path: Path, expected: set[str]) -> UserTable:
    if not path.is_file():
        raise InputError(f"{path} is not a file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES / 1e9:g} GB for a table.")
    try:
        with path.open(encoding="utf-8-sig") as stream:
            lines = list(itertools.islice(stream, SAMPLE_LINES))
            separator = max(SEPARATORS, key=lambda each: _evidence_for(each, lines))
            rows = [_split(line, separator) for line in lines]
            if not any(map(any, rows)):
                raise InputError(f"{path} is empty.")
            header = _header_row(rows, expected)
            width = max(map(len, rows[header:]))
            stream.seek(0)
            for _ in range(header + 1):
                stream.readline()
            cells = pd.read_csv(
                stream,
                sep=separator,
                names=range(width),
                index_col=False,
                dtype={
                    index: object for index in range(width) if not _is_measured(rows[header + 1 :], index)
                },
                keep_default_na=False,
                na_values=["", "NA", "NaN", "nan"],
                skip_blank_lines=False,
                skipinitialspace=True,
            )
    except UnicodeDecodeError as error:
        raise InputError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except (pd.errors.ParserError, csv.Error) as error:
        cause = re.sub(r"(?<=line )\d+", lambda line: str(int(line[0]) + header + 1), str(error).strip())
        raise InputError(f"{path} cannot be read as a table: {cause}") from error
    cells.index += header + 2
    names = dict(enumerate(rows[header]))
    for index in range(width):
        if index >= len(names) and not (blank := _blank(cells[index])).all():
            raise InputError(f"{path}, row {cells.index[blank.argmin()]} has more cells than the header.")
        if not names.get(index):  # padding, or the row numbers that pandas and R write
            del cells[index]
    return UserTable(str(path), cells.rename(columns=names), separator)


def _split(line: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def _evidence_for(separator: str, lines: list[str]) -> int:
    """How many lines it cuts into the same number of cells. Decimal commas miss the header, so they lose."""
    widths = Counter(len(_split(line, separator)) for line in lines if separator in line)
    return max((count for width, count in widths.items() if width > 1), default=0)


def _header_row(rows: list[list[str]], expected: set[str]) -> int:
    """The first row that is about as full as the data, or the fullest that holds an expected name."""
    filled = [sum(map(bool, row)) for row in rows]
    named = [index for index, row in enumerate(rows) if expected & set(map(name_key, row))]
    if named:
        return max(named, key=lambda index: (len(expected & set(map(name_key, rows[index]))), filled[index]))
    usual = Counter(count for count in reversed(filled) if count).most_common(1)[0][0]
    return next(index for index, row in enumerate(rows) if any(row) and filled[index] + (not row[0]) >= usual)


def _is_measured(rows: list[list[str]], index: int) -> bool:
    """Whether a column holds many different decimals. pandas parses those; the rest may be labels."""
    cells = {row[index] for row in rows if index < len(row)}
    return sum(bool(re.fullmatch(r"-?\d+\.\d+(e[+-]?\d+)?", cell)) for cell in cells) > SAMPLE_LINES / 4


def listing(labels: Iterable[Any]) -> str:
    """Labels for a message: "left" and "right"."""
    quoted = [f'"{each}"' for each in labels]
    quoted = quoted if len(quoted) <= 12 else [*quoted[:11], f"{len(quoted) - 11} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))
