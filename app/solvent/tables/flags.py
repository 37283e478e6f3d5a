"""The names of `ReadOptions`, with what they mean. This imports nothing, for a quick `--help`."""

FLAGS = {
    "separator": "What separates cells: a character, or comma, semicolon, tab or space.",
    "decimal": "The decimal mark: point or comma.",
    "encoding": "The text's encoding, such as cp1250.",
    "sheet": "A workbook's sheet, by name.",
    "header": "The row that names the columns, from 1; 0 for none.",
    "footer": "How many filled rows at the end are not data.",
    "short_rows": "For a line with too few cells: refuse the file, or pad the line's end.",
}
