import { useLocation, useSearchParams } from "wouter";
import { useLocationProperty } from "wouter/use-browser-location";

/** One parameter of the address, and a way to set or remove it. */
export function useParameter(name: string): [string | undefined, (value?: string) => void] {
  const [parameters, setParameters] = useSearchParams();
  function set(value?: string): void {
    const next = new URLSearchParams(location.search);
    if (value) next.set(name, value);
    else next.delete(name);
    setParameters(next, { replace: true });
  }
  return [parameters.get(name) || undefined, set];
}

/** What follows the `#` in the address. */
export function useFragment(): string {
  return useLocationProperty(() => location.hash.slice(1));
}

/** The whole address, below the app's own. */
export function useAddress(): string {
  const [path] = useLocation();
  return path + useLocationProperty(() => location.search + location.hash);
}
