// Codex speaks only the Responses API, and many compatible services have only Chat Completions.

import { randomUUID } from "node:crypto";

/** Chat Completions has no tool that takes free text, so the text becomes a function's one argument. */
const FREE_TEXT = { type: "object", properties: { input: { type: "string" } }, required: ["input"] };

const textOf = (content) => (typeof content === "string" ? content : content.map(({ text }) => text ?? "").join("\n"));

function toolsOf({ tools = [], input }) {
  return [...tools, ...input.flatMap((item) => (item.type === "additional_tools" ? item.tools : []))]
    .flatMap((tool) => tool.tools?.map((inner) => ({ ...inner, namespace: tool.name })) ?? tool)
    .filter(({ type }) => type === "function" || type === "custom");
}

export function toCompletionRequest(body) {
  const messages = body.instructions ? [{ role: "system", content: body.instructions }] : [];
  for (const item of body.input) {
    if (item.type?.endsWith("call_output")) {
      messages.push({ role: "tool", tool_call_id: item.call_id, content: textOf(item.output) });
    } else if (item.call_id) {
      if (messages.at(-1).role !== "assistant") messages.push({ role: "assistant", content: null });
      const called = { name: item.name, arguments: item.arguments ?? JSON.stringify({ input: item.input }) };
      messages.at(-1).tool_calls ??= [];
      messages.at(-1).tool_calls.push({ id: item.call_id, type: "function", function: called });
    } else if (item.role && item.content) {
      messages.push({ role: item.role === "developer" ? "system" : item.role, content: textOf(item.content) });
    }
  }
  const tools = toolsOf(body).map(({ name, description, parameters = FREE_TEXT }) => ({
    type: "function",
    function: { name, description, parameters },
  }));
  return { model: body.model, messages, ...(tools.length > 0 && { tools }) };
}

export function fromCompletion({ choices: [{ message }], usage }, body) {
  const said = { type: "message", role: "assistant", content: [{ type: "output_text", text: message.content }] };
  const calls = (message.tool_calls ?? []).map(({ id, function: { name, arguments: json } }) => {
    const { type, namespace } = toolsOf(body).find((tool) => tool.name === name) ?? {};
    const call = { call_id: id || `call_${randomUUID()}`, name, namespace };
    return type === "custom"
      ? { ...call, type: "custom_tool_call", input: freeText(json) }
      : { ...call, type: "function_call", arguments: json };
  });
  return {
    output: [...(message.content ? [said] : []), ...calls],
    usage: usage && {
      input_tokens: usage.prompt_tokens,
      input_tokens_details: { cached_tokens: usage.prompt_tokens_details?.cached_tokens ?? 0 },
      output_tokens: usage.completion_tokens,
      total_tokens: usage.prompt_tokens + usage.completion_tokens,
    },
  };
}

/** A malformed call goes to the tool as it is, so that the model hears what is wrong with it. */
function freeText(json) {
  try {
    return JSON.parse(json).input ?? json;
  } catch {
    return json;
  }
}
