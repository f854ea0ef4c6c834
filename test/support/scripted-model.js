import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const USAGE = {
  input_tokens: 100,
  input_tokens_details: { cached_tokens: 40 },
  output_tokens: 20,
  output_tokens_details: { reasoning_tokens: 5 },
  total_tokens: 120,
};

const REFUSALS = {
  "usage-limit": [429, { type: "usage_limit_reached", plan_type: "plus", resets_at: 2_000_000_000 }],
  unauthorized: [401, { code: "invalid_api_key", message: "Incorrect API key provided" }],
  overloaded: [429, { message: "Too many requests" }],
  "no-model": [400, { message: "This model is not supported when using Codex with a ChatGPT account." }],
  instructions: [400, { message: "Instructions are not valid" }],
  unscripted: [400, { message: "The script has no step for this request." }],
};

/**
 * A stand-in for the OpenAI Responses API on loopback, which lets the real Codex CLI run with no account.
 * Each request takes the next step given to `script`:
 *
 *   { text }                 the final message, which ends the turn
 *   { shell, escalate? }     run a command; `escalate` is a reason to run it outside the sandbox
 *   { patch }                apply a "*** Begin Patch" text
 *   { tool, input }          call any other tool, such as one of an MCP server
 *   { call, input }          call a function tool directly, as a chat model does
 *   { question }             ask the user something, and go on without waiting
 *   { fail }                 "disconnect", or a key of REFUSALS
 *   { hang: true }           open the stream and never finish it
 *
 * A step may add `headers`, and may be a function of the request that returns, or resolves to, a step.
 * Of each request `requests` keeps the `body`, the `headers`, its input as `text`, and the last tool's `output`.
 */
export async function startScriptedModel() {
  const requests = [];
  let steps = [];

  const server = createServer(async (incoming, response) => {
    if (incoming.url !== "/v1/responses") return response.writeHead(404).end();
    const body = await json(incoming).catch(() => undefined);
    if (!body) return;
    const at = performance.now();
    const output = JSON.stringify(body.input.findLast(({ type }) => type?.endsWith("call_output"))?.output);
    const request = { body, headers: incoming.headers, text: JSON.stringify(body.input), output, at };
    const id = requests.push(request);
    const next = steps.shift() ?? { fail: "unscripted" };
    answer(response, typeof next === "function" ? await next(request) : next, id);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    script(...next) {
      steps = next;
    },
    close: () => new Promise((closed) => server.close(closed).closeAllConnections()),
  };
}

function answer(response, step, id) {
  if (step.fail in REFUSALS) {
    const [status, error] = REFUSALS[step.fail];
    return response
      .writeHead(status, { "content-type": "application/json", ...step.headers })
      .end(JSON.stringify({ error }));
  }
  const send = (event, sent) => response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`, sent);
  response.writeHead(200, { "content-type": "text/event-stream", ...step.headers });
  send({ type: "response.created", response: { id: `resp_${id}` } }, () => step.fail && response.destroy());
  if (step.hang || step.fail) return;
  send({ type: "response.output_item.done", item: outputItem(step, id) });
  send({ type: "response.completed", response: { id: `resp_${id}`, usage: USAGE } });
  response.end();
}

/** Current models have one tool, `exec`, and reach the others from the JavaScript that they hand to it. */
function outputItem(step, id) {
  const callTool = (name, input) => ({
    type: "custom_tool_call",
    call_id: `call_${id}`,
    name: "exec",
    input: `text(await tools.${name}(${JSON.stringify(input)}));`,
  });
  if (step.question)
    return outputItem({ call: "request_user_input_async", input: { questions: [{ title: step.question }] } }, id);
  if (step.call)
    return { type: "function_call", call_id: `call_${id}`, name: step.call, arguments: JSON.stringify(step.input) };
  if (step.tool) return callTool(step.tool, step.input);
  if (step.patch) return callTool("apply_patch", step.patch);
  if (step.shell) {
    const escalation = step.escalate && { sandbox_permissions: "require_escalated", justification: step.escalate };
    return callTool("exec_command", { cmd: step.shell, login: false, ...escalation });
  }
  const content = [{ type: "output_text", text: step.text }];
  return { type: "message", id: `msg_${id}`, role: "assistant", phase: "final_answer", content };
}
