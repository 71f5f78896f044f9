import { CsvError, type Options, parse } from "csv-parse/sync";
import { type Choices, checkColumns, meaningOf, readFields } from "./fields.ts";
import { badLine, lineCount, type Remarks, type Row } from "./item.ts";

const DELIMITERS = [",", ";", "\t", "|"];
/** How far down the header may be. */
const HEADER_LINES = 30;

interface Header {
  delimiter: string;
  line: number;
  names: string[];
  known: number;
}

function cellsOf(line: string, delimiter: string): string[] {
  const [cells = []] = parse(line, { delimiter, relax_quotes: true, skip_records_with_error: true });
  return cells.map((cell) => cell.trim());
}

/** The line, and the delimiter, that give the most known columns. */
export function findHeader(text: string, choices: Choices): Header | undefined {
  let best: Header | undefined;
  for (const [index, line] of text.split("\n", HEADER_LINES).entries()) {
    for (const delimiter of DELIMITERS) {
      const names = cellsOf(line, delimiter);
      const fields = new Set(names.flatMap((name) => meaningOf(name, choices)?.field ?? []));
      if ((fields.has("title") || fields.has("description")) && fields.size > (best?.known ?? 0))
        best = { delimiter, line: index + 1, names, known: fields.size };
    }
  }
  return best;
}

function recordsOf(text: string, name: string, header: Header): { cells: string[]; line: number }[] {
  const records: { cells: string[]; line: number }[] = [];
  let line = header.line + 1;
  const options: Options = {
    delimiter: header.delimiter,
    record_delimiter: "\n",
    relax_column_count: true,
    on_record(cells) {
      records.push({ cells, line });
      line += 1 + lineCount(cells.join(""));
      return null;
    },
  };
  const body = text.split("\n").slice(header.line).join("\n");
  try {
    parse(body, { ...options, trim: true });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    throw badLine(
      { name, line },
      error.code === "CSV_QUOTE_NOT_CLOSED" ? "a quote is never closed." : "a quote is in the middle of a cell.",
      'Put the whole cell in quotes, and write each quote inside it twice: "a ""b"" c".',
    );
  }
  return records;
}

/** With no known column, the header is taken to be the first line, so that a refusal can list its names. */
function firstLineOf(text: string): Header {
  const [line = ""] = text.split("\n", 1);
  const headers = DELIMITERS.map((delimiter) => ({ delimiter, line: 1, names: cellsOf(line, delimiter), known: 0 }));
  return headers.reduce((best, header) => (header.names.length > best.names.length ? header : best));
}

export function readCsv(text: string, name: string, choices: Choices, remarks: Remarks): Row[] {
  const header = findHeader(text, choices) ?? firstLineOf(text);
  const { names } = header;
  checkColumns(names, { name, line: header.line }, choices, remarks);
  const isHeader = (cells: string[]): boolean => names.every((n, at) => n.toLowerCase() === cells[at]?.toLowerCase());
  return recordsOf(text, name, header).flatMap(({ cells, line }) => {
    if (cells.every((cell) => cell.trim() === "") || isHeader(cells)) return [];
    if (cells.slice(names.length).some(Boolean) || (cells.length === 1 && names.length > 2))
      throw badLine(
        { name, line },
        `the header has ${names.length} cells, and this row has ${cells.length}.`,
        "Put quotes round a cell that holds the delimiter, and take out lines that are not tasks.",
      );
    const values = cells.map((cell, at): [string, string] => [names[at] || `column ${at + 1}`, cell]);
    return [readFields(values, { name, line }, choices, remarks)];
  });
}
