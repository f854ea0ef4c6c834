import { replacing, source, testFile } from "../task.mjs";

export default {
  request: "The nightly export misses a few orders on busy days. Find the cause and fix it. The page size has to stay.",
  files: {
    "src/orders.js": source`
import { decode, encode } from "./cursor.js";

export const PAGE_SIZE = 3;

/** One page of orders, oldest first. An order has a numeric id, and createdAt in whole seconds. */
export function listOrders(orders, cursor) {
  const after = cursor && decode(cursor);
  const items = orders
    .filter((order) => !after || order.createdAt > after.createdAt)
    .sort((a, b) => a.createdAt - b.createdAt)
    .slice(0, PAGE_SIZE);
  return { items, next: items.length === PAGE_SIZE ? encode(items.at(-1)) : null };
}
`,
    "src/cursor.js": source`
export const encode = ({ createdAt }) => btoa(JSON.stringify({ createdAt }));
export const decode = (cursor) => JSON.parse(atob(cursor));
`,
    "src/export.js": source`
import { listOrders } from "./orders.js";

export function exportIds(orders) {
  const ids = [];
  let cursor;
  do {
    const page = listOrders(orders, cursor);
    ids.push(...page.items.map(({ id }) => id));
    cursor = page.next;
  } while (cursor);
  return ids;
}
`,
    "test/export.test.js": testFile(
      'import { exportIds } from "../src/export.js";',
      "the export goes through every page",
      "assert.deepEqual(exportIds([4, 2, 3, 1].map((id) => ({ id, createdAt: id }))), [1, 2, 3, 4]);",
    ),
  },
  check: async ({ assert, load }) => {
    const [{ exportIds }, { listOrders }] = await Promise.all([load("./src/export.js"), load("./src/orders.js")]);
    const ids = [9, 4, 11, 7, 2, 10, 5, 8, 1, 6, 3];
    const orders = ids.map((id) => ({ id, createdAt: id > 9 ? 50 : 100 }));
    const exported = exportIds(orders);
    assert.deepEqual(exported.toSorted(), ids.toSorted());
    assert.deepEqual(exported.slice(0, 2).sort(), [10, 11]);
    assert.equal(listOrders(orders).items.length, 3);
  },
  solution: {
    "src/cursor.js": replacing("{ createdAt }", "{ createdAt, id }"),
    "src/orders.js": (text) =>
      `${text}\nconst byAge = (a, b) => a.createdAt - b.createdAt || a.id - b.id;\n`
        .replace("order.createdAt > after.createdAt", "byAge(order, after) > 0")
        .replace("sort((a, b) => a.createdAt - b.createdAt)", "sort(byAge)"),
  },
  mistake: { "src/orders.js": replacing("sort(byAge)", "sort((a, b) => a.createdAt - b.createdAt)") },
};
