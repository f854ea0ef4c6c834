import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/client";

/** A result as a model reads it: `error` is the code, `fields` the opening lines, `body` the rest. */
export function readResult({ content, isError = false }) {
  const { text } = content[0];
  const [head, ...rest] = text.split("\n\n");
  const pairs = head.split("\n").map((line) => /^([a-z_]+): (\S+|(?<=^project: ).+)$/.exec(line)?.slice(1));
  const hasHead = pairs.every(Boolean);
  const { error, ...fields } = hasHead ? Object.fromEntries(pairs) : {};
  return { text, isError, error, fields, body: hasHead ? rest.join("\n\n") : text, images: content.slice(1) };
}

/** Adds the usual ways of calling a tool to `call`. `approve` answers an approval as the owner. */
export function callerOf(call, approve) {
  return {
    call,
    /** For a call that has to succeed. */
    async ok(name, args) {
      const result = await call(name, args);
      if (result.isError || result.fields.status === "approval_required")
        throw new Error(`${name} failed: ${result.text}`);
      return result;
    },
    /** For a call that has to ask: the owner approves it, and it is resumed. */
    async approved(name, args) {
      const asked = await call(name, args);
      const { approval_id } = asked.fields;
      if (!approval_id) throw new Error(`${name} did not ask: ${asked.text}`);
      await approve(approval_id);
      return call("resume_call", { approval_id });
    },
  };
}

/**
 * Connects the MCP SDK's own client. `modern` speaks 2026-07-28 in place of 2025, and `onElicit` makes it a host that
 * can ask its user. `roots` are the folders that it has open.
 */
export async function connect(world, transport, { name = "test", modern = false, onElicit, roots, capabilities } = {}) {
  const client = new Client(
    { name, version: "0" },
    {
      capabilities: { ...capabilities, ...(onElicit && { elicitation: { form: {} } }), ...(roots && { roots: {} }) },
      ...(modern && { versionNegotiation: { mode: { pin: "2026-07-28" } } }),
    },
  );
  if (onElicit) client.setRequestHandler("elicitation/create", ({ params }) => onElicit(params));
  if (roots)
    client.setRequestHandler("roots/list", () => ({ roots: roots.map((path) => ({ uri: pathToFileURL(path).href })) }));
  await client.connect(transport);

  /** Tools bound to some arguments, which for a session is its token. */
  const caller = (always) =>
    callerOf(
      async (name, args, options) =>
        readResult(await client.callTool({ name, arguments: { ...always, ...args } }, options)),
      (id) => world.approve(id),
    );
  const session = (token) => ({ token, ...caller({ session_token: token }) });
  const unarmed = caller({});
  return {
    client,
    ...unarmed,
    session,
    async arm(project) {
      const brief = await unarmed.ok("init", { project: project.root });
      return { ...session(brief.fields.session_token), brief };
    },
    close: () => client.close(),
  };
}
