import { quote } from "../refusal.ts";
import { some } from "../text.ts";

/** The paths in which a Changeset goes beyond what was asked for. */
export interface OutOfScopePaths {
  out_of_scope: string[];
  outside_task_paths: string[];
}

/** Returns one sentence if the change goes outside its Lane's scope, and one if it goes outside its task's paths. */
export function outOfScopeLines({ out_of_scope, outside_task_paths }: OutOfScopePaths, most?: number): string[] {
  const line = (bound: string, paths: string[]): string[] =>
    paths.length > 0 ? [`Outside ${bound}: ${some(paths.map(quote), most)}.`] : [];
  return [...line("the Lane's scope", out_of_scope), ...line("the task's paths", outside_task_paths)];
}
