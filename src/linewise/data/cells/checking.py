"""Check the options that say how to read, and bring each to one spelling."""

from dataclasses import replace

from linewise.core.errors import OptionError
from linewise.core.options import choice, whole_number
from linewise.core.read_options import EVERY_COLUMN, ReadOptions
from linewise.data.cells.dates import ORDERS

LAST_HEADER_ROW = 10_000

_MARKS = {".": ".", "point": ".", "dot": ".", ",": ",", "comma": ","}
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


def checked(options: ReadOptions) -> ReadOptions:
    """The options with marks as characters."""
    decimal, dates, separator = options.decimal, options.dates, options.separator
    if decimal is not None and (decimal := _MARKS.get(decimal.lower())) is None:
        raise OptionError(f'decimal must be "." or ","; got {options.decimal!r}.')
    if separator is not None:
        separator = _SEPARATORS.get(separator.lower(), separator)
        if len(separator) != 1 or not separator.isascii() or separator.isalnum() or separator in '"\r\n\0':
            raise OptionError(f"separator must be one mark such as , ; or |, or tab or space; got {separator!r}.")
    if options.encoding is not None:
        try:
            "a".encode(options.encoding)
        except (LookupError, ValueError):
            raise OptionError(
                f"There is no encoding {options.encoding!r}. Give one such as utf-8, cp1250, cp1251 or gbk."
            ) from None
    if options.header_row is not None:
        whole_number("header_row", options.header_row, 0, LAST_HEADER_ROW)
    for column in (EVERY_COLUMN, *options.named_columns) if options.keep.by_column else ():
        own = options.for_column(column, ())
        if both := set(own.missing) & set(own.keep):
            raise OptionError(f"{min(both)!r} is in both missing and keep. Leave it out of one.")
    dates = None if dates is None else choice("dates", dates, ORDERS)
    return replace(options, decimal=decimal, dates=dates, separator=separator)
