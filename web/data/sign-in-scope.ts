import { BASE_PATH } from "./client.ts";

/** Scripts can't read the session cookie, so tabs share an id for the current sign-in under this storage key. */
const SIGN_IN = `sign-in ${BASE_PATH}`;
const DRAFTS = `draft ${BASE_PATH} `;

let signIn = "";

/** What the keys of this sign-in's drafts start with. */
export function draftPrefix(): string {
  return `${DRAFTS}${signIn} `;
}

function dropOtherDrafts(): void {
  for (const key of Object.keys(sessionStorage))
    if (key.startsWith(DRAFTS) && !key.startsWith(draftPrefix())) sessionStorage.removeItem(key);
}

/** Records who the server says is signed in. If that is nobody or someone new, the saved drafts are deleted. */
export function noteSignedIn(username: string | undefined): void {
  signIn = username ?? "";
  try {
    const known = localStorage.getItem(SIGN_IN);
    if (username) {
      signIn = known?.startsWith(`${username} `) ? known : `${username} ${Math.random()}`;
      localStorage.setItem(SIGN_IN, signIn);
    } else localStorage.removeItem(SIGN_IN);
    dropOtherDrafts();
  } catch {
    // Where storage is forbidden, no draft was kept.
  }
}

// Another tab has seen the sign-in end, and this one may be showing a draft.
addEventListener("storage", ({ key, oldValue }) => {
  if (key === SIGN_IN && oldValue === signIn) location.reload();
});
