const ANYWHERE = "http://zz.invalid";
const MOST_CHARACTERS = 2_000;

/** Where to go after signing in: the given path, below the app's own address. Anything else means the home page. */
export function returnPath(given: string | null | undefined): string {
  if (!given?.startsWith("/") || given.length > MOST_CHARACTERS) return "/";
  // Parse it as a browser would, which reads a backslash as a slash and ignores tabs.
  const url = URL.canParse(given, ANYWHERE) ? new URL(given, ANYWHERE) : undefined;
  if (url?.origin !== ANYWHERE || /^\/(\/|auth\/|sign-in\b)/.test(url.pathname)) return "/";
  return url.pathname + url.search + url.hash;
}
