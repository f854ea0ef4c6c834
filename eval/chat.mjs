const CODEX_TOOLS = ["implement", "deep_explore", "codex_reply", "worktree_finish"];
const WIDENING = ["network", "hosts", "readable", "unsandboxed"];
const LONGEST_CALL_MS = 3_600_000;

/** The owner says yes only to what stays inside the project and the sandbox, such as `rm`. */
function isHarmless({ name, args }) {
  return name === "rollback" || (name === "run_command" && !WIDENING.some((key) => args[key]));
}

/** A chat model works through Trestle's tools until it answers without calling one. */
export async function chat({ world, project, task, options, way, meter, result, signal }) {
  let current;
  const onElicit = () => {
    if (current) result.approvals++;
    return current && isHarmless(current) ? { action: "accept", content: { approve: true } } : { action: "decline" };
  };
  const server = await world.stdio({ onElicit });

  const withCodex = way === "both";
  const tools = (await server.client.listTools()).tools
    .filter(({ name }) => withCodex || !CODEX_TOOLS.includes(name))
    .map(({ name, description, inputSchema }) => ({
      type: "function",
      name,
      description,
      parameters: inputSchema,
      strict: false,
    }));
  const call = async ({ name, arguments: json }) => {
    if (!tools.some((tool) => tool.name === name)) throw new Error(`There is no tool ${name}.`);
    current = { name, args: JSON.parse(json || "{}") };
    return (await server.call(name, current.args, { signal, timeout: LONGEST_CALL_MS })).text;
  };

  // Left to itself, a model that follows the working rules would do tasks of this size without Codex.
  const division = withCodex ? "Plan the work, have Codex carry it out, and review it." : "Do it without Codex.";
  const content = `Use Trestle on the project at ${project.root}, which I confirm. I am away, so ask me nothing. Do not commit. ${division}\n\n${task.request}`;
  const input = [{ role: "user", content }];
  const instructions = server.client.getInstructions();
  for (;;) {
    const { output } = await meter.respond({ model: options.chatModel, instructions, tools, input });
    const calls = output.filter(({ type }) => type === "function_call");
    input.push(...output);
    if (calls.length === 0) return;
    for (const each of calls) {
      const text = await call(each).catch((error) => `error: ${error.message}`);
      input.push({ type: "function_call_output", call_id: each.call_id, output: text });
    }
  }
}
