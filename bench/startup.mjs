import { launchers, peerRow } from "./servers.mjs";
import { inKb, inMs, medians } from "./timing.mjs";

export async function* startup(world) {
  const lists = [];
  const toFirstList = (launch, index) => async () => {
    const startedAt = performance.now();
    const server = await launch();
    lists[index] = (await server.client.listTools()).tools;
    const ms = performance.now() - startedAt;
    await server.close();
    return ms;
  };
  yield peerRow("Start to first tool list", (await medians((await launchers(world)).map(toFirstList), 9)).map(inMs));
  yield peerRow(
    "Size of that list",
    lists.map((tools) => inKb(Buffer.byteLength(JSON.stringify(tools)))),
  );
}
