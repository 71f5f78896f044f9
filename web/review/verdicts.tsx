import { useQuery } from "@tanstack/react-query";
import { type MouseEvent, type ReactNode, useEffect, useEffectEvent, useState } from "react";
import { flushSync } from "react-dom";
import { Link, useLocation } from "wouter";
import type { Changeset } from "../../src/client/index.ts";
import { isLive } from "../../src/protocol/nouns/changeset.ts";
import { counted } from "../../src/protocol/text.ts";
import { useParameter } from "../data/address.ts";
import { client } from "../data/client.ts";
import { liveKey, useWrite } from "../data/operations.ts";
import { useRepo } from "../data/repo.ts";
import { useMe } from "../data/session.ts";
import { useIsDiffLoading } from "../diff/changes.tsx";
import { paths, withQuery } from "../paths.ts";
import { Dialog } from "../ui/dialog.tsx";
import { Field, Form, type Values } from "../ui/form.tsx";
import { useKeys } from "../ui/keys.ts";
import { Facts } from "../ui/page.tsx";
import { Problem } from "../ui/states.tsx";
import { toast } from "../ui/toast.tsx";
import { keepUnsent } from "../ui/unsent.tsx";
import { subjectOf } from "../ui/visible.tsx";
import { Approving } from "./approving.tsx";
import { CommentList } from "./context.tsx";
import type { Drafts } from "./drafts.ts";
import type { Rights } from "./rights.ts";

const KEYS = {
  "j k": "Next and previous line",
  "n p": "Next and previous file",
  c: "Comment on the line. Esc ends the comment",
  w: "Whole file",
  s: "Split or unified",
  f: "The whole change, or what is new since your last review",
  a: "Approve, once you confirm with Ctrl+Enter",
  r: "Send back, with your comments",
  d: "Deny",
  v: "Veto",
  "]": "Next Changeset that waits",
  "/": "Search",
  "Ctrl+Enter": "Send the open form",
};

const REFUSALS = {
  "Send back": { done: "Sent back", effect: "A worker goes on from this change with your notes. No attempt is spent." },
  Deny: { done: "Denied", effect: "The change is dropped, and an attempt is spent." },
  Veto: {
    done: "Vetoed",
    effect: "The change is ended, approved or not. No attempt is spent, and Trust is untouched.",
  },
};
type Refusing = keyof typeof REFUSALS;

/** The address of the next Changeset that waits for the viewer, going round to the oldest. */
function useNext({ id, seq }: Changeset): string | undefined {
  const { repo } = useRepo();
  const me = useMe().data?.username;
  const [view] = useParameter("view");
  const { data: next } = useQuery({
    queryKey: [...liveKey(repo), "next review", id, me],
    async queryFn({ signal }) {
      for (const after of [seq, 0])
        for await (const other of client.list("changeset_list", { repo, state: "in_review", after }, { signal }))
          if (other.id !== id && !other.held_below && !other.reviews.some(({ agent }) => agent === me)) return other.id;
      return null;
    },
  });
  return next ? withQuery(paths.changeset(repo, next), { view }) : undefined;
}

export function Verdicts({
  changeset,
  rights,
  drafts,
}: {
  changeset: Changeset;
  rights: Rights;
  drafts: Drafts;
}): ReactNode {
  const { repo } = useRepo();
  const [, navigate] = useLocation();
  const next = useNext(changeset);
  const isUnseen = useIsDiffLoading();
  const [open, setOpen] = useState<Refusing | "keys" | "approve">();
  const [grant, deny, revise, veto] = [
    useWrite("ask_answer"),
    useWrite("ask_answer"),
    useWrite("changeset_revise"),
    useWrite("veto"),
  ];
  const { id, review_ask: ask } = changeset;
  const comments = drafts.comments.filter(({ text }) => text.trim());
  const offered = { "Send back": rights.refuse, Deny: rights.refuse, Veto: rights.veto };
  const close = (): void => setOpen(undefined);

  // Once someone else has decided the change, no form is left that would show the note.
  const isSending = [grant, deny, revise, veto].some(({ isPending, isSuccess }) => isPending || isSuccess);
  const stranded = !open && !isSending && !rights.refuse && !rights.veto && drafts.reason;
  const rescue = useEffectEvent((note: string) => {
    keepUnsent([note]);
    drafts.setReason("");
  });
  useEffect(() => {
    if (stranded && !isLive(changeset)) rescue(stranded);
  }, [stranded, changeset]);

  function finish(done: string): void {
    drafts.clear();
    close();
    toast(`${done}: ${subjectOf(changeset.message)}`);
    if (next) navigate(next);
    scrollTo(0, 0);
  }

  async function refuse(how: Refusing, { reason = "", again }: Values): Promise<void> {
    const follow_up = !!again;
    if (how === "Send back")
      await revise.mutateAsync({ repo, changeset: id, text: reason || "See the comments.", comments });
    else if (how === "Deny")
      await deny.mutateAsync({ repo, ask, action: "deny", payload: { reason, follow_up, comments } });
    else {
      const notes = comments.map(({ path, line, text }) => `${path}:${line}: ${text}`);
      await veto.mutateAsync({ repo, ask: id, reason: [reason, ...notes].join("\n\n"), follow_up });
    }
    finish(REFUSALS[how].done);
  }

  async function approve(): Promise<void> {
    if (grant.isPending) return;
    close();
    grant.mutate(
      { repo, ask, action: "grant" },
      { onSuccess: ({ state }) => finish(state === "denied" ? "Already sent back with a conflict" : "Approved") },
    );
  }

  function onApprove({ detail: clicks }: MouseEvent): void {
    // The second half of a double click may fall on the next Changeset's button.
    if (clicks > 1) return;
    // With no click, the button was pressed by Space or Enter. That may have been meant to scroll the page, so ask
    // first.
    if (clicks === 0 || comments.length > 0) setOpen("approve");
    else void approve();
  }

  // The dialog must be there before the next key comes.
  const opening = (dialog: typeof open) => () => flushSync(() => setOpen(dialog));
  useKeys({
    a: rights.approve && !isUnseen && opening("approve"),
    r: rights.refuse && opening("Send back"),
    d: rights.refuse && opening("Deny"),
    v: rights.veto && opening("Veto"),
    "]": () => navigate(next ?? paths.reviews(repo)),
    "?": () => setOpen("keys"),
  });

  return (
    <div className="verdicts row">
      {rights.approve && (
        <button type="button" className="primary" disabled={isUnseen} aria-busy={grant.isPending} onClick={onApprove}>
          Approve
        </button>
      )}
      {(Object.keys(REFUSALS) as Refusing[])
        .filter((how) => offered[how])
        .map((how) => (
          <button key={how} type="button" onClick={() => setOpen(how)}>
            {how}
          </button>
        ))}
      <span className="muted unsent">{comments.length > 0 && counted(comments.length, "unsent comment")}</span>
      {next && <Link href={next}>Next</Link>}
      <button type="button" className="keys-button" onClick={() => setOpen("keys")}>
        Keys <kbd>?</kbd>
      </button>
      <Problem error={grant.error} />
      {open === "keys" && (
        <Dialog title="Keys" onClose={close}>
          <Facts facts={KEYS} />
          <button type="button" onClick={close}>
            Close
          </button>
        </Dialog>
      )}
      {open === "approve" && (
        <Approving message={changeset.message} unsent={comments} onApprove={approve} onClose={close} />
      )}
      {open && open !== "keys" && open !== "approve" && (
        <Dialog title={open} onClose={close}>
          <Form
            verdict
            saved
            action={open}
            danger={open !== "Send back"}
            onCancel={close}
            onSubmit={(values) => refuse(open, values)}
          >
            <p className="muted">{REFUSALS[open].effect}</p>
            <Field label={open === "Send back" ? "What should change?" : "Why?"}>
              <textarea
                name="reason"
                required={open !== "Send back" || comments.length === 0}
                value={drafts.reason}
                onChange={({ target }) => drafts.setReason(target.value)}
              />
            </Field>
            <CommentList comments={comments} />
            {open !== "Send back" && (
              <label className="row">
                <input type="checkbox" name="again" /> Offer the task again, with this reason
              </label>
            )}
          </Form>
        </Dialog>
      )}
    </div>
  );
}
