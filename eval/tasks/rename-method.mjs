import { replacing, source, testFile } from "../task.mjs";

const renamed = replacing("total(", "subtotal(");

export default {
  request:
    "Cart's total() leaves out tax, so its name misleads. Rename it to subtotal() everywhere, with no alias. Nothing else may change its name or behaviour.",
  files: {
    "src/cart.js": source`
export class Cart {
  constructor(items) {
    this.items = items;
  }
  total() {
    return this.items.reduce((sum, { price }) => sum + price, 0);
  }
}
`,
    "src/invoice.js": source`
export class Invoice {
  constructor(cart) {
    this.cart = cart;
  }
  total() {
    return this.cart.total() * 1.25;
  }
}
`,
    "src/shipping.js": "export const shipping = (cart) => (cart.total() >= 100 ? 0 : 9);\n",
    "src/receipt.js": 'export const receipt = (invoice) => "Total: " + invoice.total();\n',
    "src/report.js": source`
/** Each column's heading, and the method of Cart that fills it. */
const COLUMNS = { Net: "total" };

export const row = (cart) => Object.fromEntries(Object.entries(COLUMNS).map(([name, method]) => [name, cart[method]()]));
`,
    "test/cart.test.js": testFile(
      'import { Cart } from "../src/cart.js";',
      "a cart adds up its prices",
      "assert.equal(new Cart([{ price: 2 }, { price: 3 }]).total(), 5);",
    ),
  },
  check: async ({ assert, load }) => {
    const names = ["cart", "invoice", "shipping", "receipt", "report"];
    const modules = await Promise.all(names.map((name) => load(`./src/${name}.js`)));
    const { Cart, Invoice, shipping, receipt, row } = Object.assign({}, ...modules);
    const cart = new Cart([{ price: 80 }]);
    assert.deepEqual([cart.subtotal(), cart.total], [80, undefined]);
    assert.deepEqual([new Invoice(cart).total(), receipt(new Invoice(cart))], [100, "Total: 100"]);
    assert.deepEqual([shipping(cart), row(cart)], [9, { Net: 80 }]);
  },
  solution: {
    "src/cart.js": renamed,
    "src/invoice.js": replacing("cart.total(", "cart.subtotal("),
    "src/shipping.js": renamed,
    "src/report.js": replacing('"total"', '"subtotal"'),
    "test/cart.test.js": renamed,
  },
  mistake: { "src/report.js": replacing('"subtotal"', '"total"') },
};
