// A host on which an open request costs money may offer waits over WebSockets. docs/api.md has the protocol.

/** A reply with this header says that the host offers them. */
export const SOCKET_WAITS_HEADER = "zz-socket-waits";

/** The operation's name follows, and its input is the query's `input`, as JSON. */
export const SOCKET_WAITS_PATH = "/api/v1/wait/";

export const SOCKET_WAIT_OPERATIONS = ["ask_claim_next", "check_claim", "history_list"];

export const MOST_SOCKET_INPUT_CHARACTERS = 2_000;

/** The socket's one message: what HTTP would have answered. */
export interface SocketReply {
  status: number;
  body: unknown;
}
