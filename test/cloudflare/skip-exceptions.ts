import { beforeEach } from "vitest";
import { EXCEPTIONS } from "./exceptions.ts";

beforeEach(({ task, skip }) => {
  const file = /test\/(.*)\.test\.ts$/.exec(task.file.name)[1];
  for (const [reason, { [file]: names = [] }] of Object.entries(EXCEPTIONS))
    skip(names === true || names.some((words) => task.name.includes(words)), reason);
});
