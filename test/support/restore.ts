/** Restores as an admin who has seen and accepted what the repo brings. `admin` is a client, or a member of a world. */
export async function restoreAccepting(admin, input) {
  const { digest } = await admin.call("repo_restore_preview", input);
  return admin.call("repo_restore", { ...input, accept: digest });
}
