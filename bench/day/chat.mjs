import assert from "node:assert/strict";

/** One chat that counts what it costs. Its owner approves whatever is asked, with `trestle approve`. */
export class Chat {
  calls = 0;
  sent = 0;
  received = 0;
  /** What each one was for. */
  approvals = [];
  /** The last edit was followed by checks that passed. */
  isGreen = false;

  /** `request` is what the user typed. */
  constructor(world, server, request) {
    Object.assign(this, { world, server, seen: request });
  }

  /** Finds the project from the user's words, and arms the first match. */
  async open(query) {
    const { body } = await this.call("find_projects", { query });
    await this.arm("init", body.split("\n")[0].replace(/ \(git\)$/, ""));
  }

  async arm(tool, project) {
    const { fields, body } = await this.call(tool, { project });
    this.token = fields.session_token;
    this.root = /^Project (.+?): /m.exec(body)[1];
  }

  /** Follows a call to its end. Resuming after an approval, and each wait for a job, count as calls too. */
  async call(tool, args, { fails = false } = {}) {
    this.requireKnown(tool, args);
    let result = await this.send(tool, args);
    for (;;) {
      const { approval_id, status, job_id } = result.fields;
      if (approval_id) {
        this.approvals.push(args.network ? "network" : (args.action ?? tool));
        await this.world.cli(["approve", approval_id]);
        result = await this.send("resume_call", { approval_id });
      } else if (status === "running" && !args.wait_for) result = await this.send("job_status", { job_id });
      else break;
    }
    assert.ok(!result.isError && (result.fields.status === "failed") === fails, `${tool}:\n${result.text}`);
    if (/^(?:edit|write)_/.test(tool)) this.isGreen = result.fields.exit_code === "0";
    return result;
  }

  async send(tool, given) {
    const args = { session_token: this.token, ...given };
    const result = await this.server.call(tool, args, { timeout: 120_000 });
    this.calls++;
    this.sent += Buffer.byteLength(JSON.stringify(args));
    this.received += Buffer.byteLength(result.text);
    this.seen += `\n${result.text.replace(/^\d+[\t:-]/gm, "")}`;
    if (process.env.SHOW_RESULTS) console.error(`>>> ${tool} ${JSON.stringify(given)}\n${result.text}\n`);
    return result;
  }

  /** A call may name only files, symbols and old text that the user or an earlier result has shown. */
  requireKnown(tool, args) {
    if (tool !== "read_file" && !tool.startsWith("edit_")) return;
    for (const { path, search, symbol } of [args, ...(args.files ?? []), ...(args.edits ?? [])]) {
      for (const text of [...(path?.split("/") ?? []), search, symbol].filter(Boolean))
        assert.ok(this.seen.includes(text), `A model could not know ${JSON.stringify(text)} yet.`);
    }
  }
}
