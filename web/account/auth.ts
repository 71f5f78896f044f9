import { Refusal, type RefusalBody } from "../../src/protocol/refusal.ts";
import { returnPath } from "../../src/protocol/return-path.ts";
import { BASE_PATH, BASE_URL } from "../data/client.ts";
import { paths } from "../paths.ts";

/** Calls one of the `/auth` routes, which set cookies and so are not operations. With a body, it sends a POST. */
export async function callAuth<Result>(route: "provider" | "link" | "sign-out", body?: object): Promise<Result> {
  const response = await fetch(`${BASE_URL}/auth/${route}`, body && { method: "POST", body: JSON.stringify(body) });
  const result: unknown = await response.json().catch(() => undefined);
  if (response.ok) return result as Result;
  if ((result as RefusalBody | undefined)?.error?.code)
    throw Refusal.fromResponse(response.status, result as RefusalBody);
  throw new Error(`The server answered ${response.status}. Try again.`);
}

/** Loads the app afresh, so that nothing read as one person is shown to another. */
export function restartAt(path: string): void {
  location.replace(BASE_URL + path);
}

const RETURN_TO = `return ${BASE_PATH}`;

/** A one-time link may be pasted over the sign-in page, and then the tab must still know where it was going. */
export function rememberReturn(path: string): void {
  try {
    sessionStorage.setItem(RETURN_TO, path);
  } catch {
    // Where storage is forbidden, a link leads to the home page.
  }
}

/** Gives that address once. */
export function rememberedReturn(): string {
  try {
    const path = sessionStorage.getItem(RETURN_TO);
    sessionStorage.removeItem(RETURN_TO);
    return returnPath(path);
  } catch {
    return paths.home;
  }
}
