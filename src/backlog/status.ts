import { quote } from "../protocol/refusal.ts";
import type { Row } from "./item.ts";

const FINISHED = [
  "closed",
  "done",
  "complete",
  "completed",
  "finished",
  "fixed",
  "resolved",
  "landed",
  "shipped",
  "released",
  "cancelled",
  "canceled",
  "wontdo",
  "wontfix",
  "notplanned",
  "duplicate",
  "rejected",
  "declined",
  "invalid",
  "archived",
  "abandoned",
  "obsolete",
  "dropped",
  "deleted",
  "removed",
  "tombstone",
  // Jira's own translations of "done" and "closed".
  "terminé",
  "terminée",
  "fini",
  "fermé",
  "fermée",
  "erledigt",
  "fertig",
  "geschlossen",
  "finalizada",
  "listo",
  "cerrado",
  "cerrada",
  "concluído",
  "fechado",
  "готово",
  "закрыт",
  "完了",
  "已完成",
  "완료",
];
const PUT_OFF = ["deferred", "draft"];
const OPEN = [
  "",
  "open",
  "opened",
  "new",
  "todo",
  "backlog",
  "pending",
  "ready",
  "active",
  "started",
  "notstarted",
  "doing",
  "inprogress",
  "review",
  "inreview",
  "blocked",
  "reopened",
  "selectedfordevelopment",
  "triage",
  "planned",
  "àfaire",
  "encours",
  "zuerledigen",
  "inarbeit",
  "porhacer",
  "encurso",
];

/** Case, spaces and punctuation don't count in the name of a column or a status. */
export function plainName(name: string): string {
  return name
    .normalize()
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, "");
}

/** `done` has the statuses that also mean finished in this backlog. */
export function readStatus(status: string, done: readonly string[]): Pick<Row, "skip" | "done" | "warnings"> {
  const plain = plainName(status);
  const skip = `its status is ${status.toLowerCase()}`;
  if (FINISHED.includes(plain) || done.some((word) => word === status || (plain && plainName(word) === plain)))
    return { skip, done: true };
  if (PUT_OFF.includes(plain)) return { skip };
  return OPEN.includes(plain)
    ? {}
    : { warnings: [`the status ${quote(status)} is read as open; --done says that one is finished`] };
}
