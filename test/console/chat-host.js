import { build } from "esbuild";

export const CAPABILITIES = {
  extensions: { "io.modelcontextprotocol/ui": { mimeTypes: ["text/html;profile=mcp-app"] } },
};

/**
 * A chat page: the ext-apps host bridge around a sandboxed frame, with its calls passed on to `client`. As in the
 * specification, the frame has the default content policy, and is also told the results of its own calls. The host
 * turns down the first `refusals` messages.
 */
export async function showInChat(browser, client, result, { refusals = 0 } = {}) {
  const { resourceUri } = (await client.listTools()).tools.find(({ name }) => name === "resume_call")._meta.ui;
  const [{ text: card }] = (await client.readResource({ uri: resourceUri })).contents;
  const contents = 'export * from "@modelcontextprotocol/ext-apps/app-bridge"';
  const stdin = { contents, resolveDir: import.meta.dirname };
  const { outputFiles } = await build({ stdin, bundle: true, globalName: "apps", write: false });
  const page = await browser.newPage();
  const [messages, calls] = [[], []];
  await page.exposeFunction("callTool", (params) => {
    calls.push(params);
    return client.callTool(params);
  });
  await page.exposeFunction("say", ({ content }) => {
    if (refusals-- > 0) return { isError: true };
    messages.push(content[0].text);
    return {};
  });
  const policy = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'";
  await page.setContent(`<iframe sandbox="allow-scripts" csp="${policy}" width="600" height="480"></iframe>`);
  await page.addScriptTag({ content: outputFiles[0].text });
  await page.evaluate(
    async ({ card, result }) => {
      const frame = document.querySelector("iframe");
      const hostContext = { theme: "dark" };
      const bridge = new apps.AppBridge(
        null,
        { name: "chat", version: "0" },
        { serverTools: {}, message: { text: {} } },
        { hostContext },
      );
      window.bridge = bridge;
      bridge.oncalltool = async (params) => {
        const own = await callTool(params);
        await bridge.sendToolResult(own);
        return own;
      };
      const tell = () => (result ? bridge.sendToolResult(result) : bridge.sendToolCancelled({ reason: "stopped" }));
      bridge.onmessage = (params) => say(params);
      bridge.oninitialized = () => bridge.sendToolInput({ arguments: {} }).then(tell);
      await bridge.connect(new apps.PostMessageTransport(frame.contentWindow, frame.contentWindow));
      frame.srcdoc = card;
    },
    { card, result },
  );
  await page.frameLocator("iframe").getByRole("main").waitFor();
  return { page, frame: page.frames()[1], messages, calls };
}
