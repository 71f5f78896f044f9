import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import type { Output } from "../../src/client/index.ts";
import { client, isRefusal } from "./client.ts";
import { noteSignedIn } from "./sign-in-scope.ts";

/** Who is signed in; null for nobody. */
export function useMe(): UseQueryResult<Output<"whoami"> | null> {
  return useQuery({
    queryKey: ["me"],
    staleTime: 60_000,
    async queryFn() {
      const me = await client
        .call("whoami", {})
        .catch((error) => (isRefusal(error, "unauthenticated") ? null : Promise.reject(error)));
      noteSignedIn(me?.username);
      return me;
    },
  });
}
