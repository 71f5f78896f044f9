import type { AllowedSecret } from "../../../protocol/nouns/secret.ts";
import { allowSecret, disallowSecret } from "../../../protocol/rules/secrets.ts";
import type { SomeHandlers } from "../../runtime/call.ts";
import { pageByKey } from "../../runtime/paging.ts";

export const secretHandlers = {
  secret_allow: (call, { fingerprint, reason }) =>
    call.commit(async (tx, context) => {
      const allowed = tx.rows("allowedSecrets");
      await tx.append(allowSecret(context, await allowed.get(fingerprint), fingerprint, reason));
      return allowed.need(fingerprint);
    }),

  secret_disallow: (call, { fingerprint }) =>
    call.commit(async (tx, context) => {
      const known = await tx.rows("allowedSecrets").get(fingerprint);
      await tx.append(disallowSecret(context, known, fingerprint));
      return known as AllowedSecret;
    }),

  secret_list: (call, paging) => pageByKey(call, "allowedSecrets", paging),
} satisfies SomeHandlers;
