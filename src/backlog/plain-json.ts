import { quote } from "../protocol/refusal.ts";
import { type Choices, checkColumns, meaningOf, readFields } from "./fields.ts";
import { badLine, type Remarks, type Row } from "./item.ts";
import type { JsonRecord } from "./json-records.ts";

function isNested(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

/** JSON objects whose fields are named as a table's columns are. */
export function readPlain(records: JsonRecord[], name: string, choices: Choices, remarks: Remarks): Row[] {
  const names = [...new Set(records.flatMap(({ fields }) => Object.keys(fields)))];
  if (records[0]) checkColumns(names, { name, line: records[0].line }, choices, remarks);
  return records.map(({ fields, line }) => {
    const values = Object.entries(fields).flatMap(([field, value]): [string, string][] => {
      const meaning = meaningOf(field, choices)?.field;
      if (!meaning) return [[field, JSON.stringify(value)]];
      const isList = Array.isArray(value) && ["after", "blocks", "comment"].includes(meaning);
      const parts = (isList ? value : [value]).map((part) =>
        isNested(part) && meaning === "comment" ? (part.body ?? part.text ?? part) : part,
      );
      if (!parts.some(isNested)) return parts.map((part) => [field, String(part ?? "")]);
      if (["key", "title", "description", "after", "status"].includes(meaning))
        throw badLine({ name, line }, `${quote(field)} must hold text or a number.`);
      remarks.unused.add(field);
      return [];
    });
    return readFields(values, { name, line }, choices, remarks);
  });
}
