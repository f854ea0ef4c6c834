import { compiledSamples } from "./compiled-samples.js";

// A row reads: start, name and end line, kind, qualified name | signature. Its indent is the depth.
export const samples = [
  ...compiledSamples,
  {
    what: "TypeScript declarations with their doc comments and decorators, and no local variables",
    path: "a.ts",
    text: `import x from "x";
/** A shop. */
@sealed
export abstract class Shop<T> extends Base {
  #stock = 0;
  // Sells one.
  @log()
  async sell(
    item: T, // what
  ): Promise<void> {
    const local = () => 1;
  }
  abstract close(): void;
  onSale = (n: number) => n;
}
export interface Till { open(): void }
export type Id = string | number;
enum Size { S }
namespace Geo { export const ORIGIN = 0; }
declare module "pkg" { function f(): void; }
export const tool = define({
  name: "t",
  async run() {},
});
export default function () {}`,
    outline: [
      "2,4,15 class Shop | export abstract class Shop<T> extends Base",
      "  5,5,5 property Shop.#stock | #stock = 0",
      "  6,8,12 method Shop.sell | async sell(item: T): Promise<void>",
      "  13,13,13 method Shop.close | abstract close(): void",
      "  14,14,14 method Shop.onSale | onSale = (n: number) =>",
      "16,16,16 interface Till | export interface Till",
      "  16,16,16 method Till.open | open(): void",
      "17,17,17 type Id | export type Id = string | number",
      "18,18,18 enum Size | enum Size",
      "19,19,19 namespace Geo | namespace Geo",
      "  19,19,19 constant Geo.ORIGIN | export const ORIGIN = 0",
      '20,20,20 module pkg | declare module "pkg"',
      "  20,20,20 function pkg.f | function f(): void",
      "21,21,24 constant tool | export const tool = define",
      "  23,23,23 method tool.run | async run()",
      "25,25,25 function default | export default function ()",
    ],
  },
  {
    what: "TSX components",
    path: "a.tsx",
    text: `export const Row = ({ id }: Props) => <li>{id}</li>;
function List() { return <ul />; }`,
    outline: ["1,1,1 function Row | export const Row = ({ id }: Props) =>", "2,2,2 function List | function List()"],
  },
  {
    what: "CommonJS exports, prototypes and object methods",
    path: "a.cjs",
    text: `const fs = require("fs");
exports.read = function (path) {};
Shop.prototype.sell = function () {};
const api = { size: 1, get() {}, "put": () => {} };
let a = 1, b = 2;
module.exports = { close() {} };
(function () { function hidden() {} })();`,
    outline: [
      "2,2,2 function read | exports.read = function (path)",
      "3,3,3 method Shop.sell | Shop.prototype.sell = function ()",
      "4,4,4 constant api | const api",
      "  4,4,4 method api.get | get()",
      '  4,4,4 method api.put | "put": () =>',
      "5,5,5 variable a | let a = 1",
      "5,5,5 variable b | let b = 2",
      "6,6,6 object exports | module.exports",
      "  6,6,6 method exports.close | close()",
      "7,7,7 function hidden | function hidden()",
    ],
  },
  {
    what: "JavaScript tests by their titles",
    path: "a.test.mjs",
    text: `describe("shop", () => {
  const shop = open();
  it("sells", async () => {});
});`,
    outline: ['1,1,4 test shop | describe("shop"', '  3,3,3 test shop.sells | it("sells"'],
  },
  {
    what: "Python classes, nested functions and conditional definitions",
    path: "a.py",
    text: `#!/usr/bin/env python
LIMIT = 3  # trailing
@dataclass
class Shop(Base):
    name: str
    # Sells one.
    async def sell(self, n=1) -> int:  # why
        local = 1
        def inner(): pass
if WINDOWS:
    def home(): pass
type Id = int`,
    outline: [
      "2,2,2 constant LIMIT | LIMIT = 3",
      "3,4,9 class Shop | class Shop(Base)",
      "  5,5,5 property Shop.name | name: str",
      "  6,7,9 method Shop.sell | async def sell(self, n=1) -> int",
      "    9,9,9 function Shop.sell.inner | def inner()",
      "11,11,11 function home | def home()",
      "12,12,12 type Id | type Id = int",
    ],
  },
  {
    what: "Ruby modules, singleton methods and attributes",
    path: "a.rb",
    text: `module Town
  # A shop.
  class Market::Shop < Base
    LIMIT = 3
    attr_reader :stock
    def self.open; end
    class << self
      def all = []
    end
    private def sell!(n)
      local = 1
    end
  end
end`,
    outline: [
      "1,1,14 module Town | module Town",
      "  2,3,13 class Town.Market.Shop | class Market::Shop < Base",
      "    4,4,4 constant Town.Market.Shop.LIMIT | LIMIT = 3",
      "    5,5,5 property Town.Market.Shop.stock | attr_reader :stock",
      "    6,6,6 method Town.Market.Shop.open | def self.open",
      "    8,8,8 method Town.Market.Shop.all | def all",
      "    10,10,12 method Town.Market.Shop.sell! | def sell!(n)",
    ],
  },
  {
    what: "PHP definitions under their namespace",
    path: "a.php",
    text: `<?php
namespace Town\\Market;
/** A shop. */
#[Entity]
class Shop {
  const LIMIT = 3;
  private int $stock = 0;
  public function sell(int $n): void { $local = 1; }
}
if (true) { function open() {} }
namespace Other;
define('DEBUG', true);`,
    outline: [
      "2,2,10 namespace Town.Market | namespace Town\\Market",
      "  3,5,9 class Town.Market.Shop | class Shop",
      "    6,6,6 constant Town.Market.Shop.LIMIT | const LIMIT = 3",
      "    7,7,7 property Town.Market.Shop.stock | private int $stock = 0",
      "    8,8,8 method Town.Market.Shop.sell | public function sell(int $n): void",
      "  10,10,10 function Town.Market.open | function open()",
      "11,11,12 namespace Other | namespace Other",
      "  12,12,12 constant Other.DEBUG | define('DEBUG', true)",
    ],
  },
  {
    what: "shell functions and settings",
    path: "a.sh",
    text: `#!/bin/sh
export ROOT=/srv
scratch=1
# Builds.
build() {
  LOCAL=1 make \\
    all
}
function clean { :; }`,
    outline: [
      "2,2,2 constant ROOT | export ROOT=/srv",
      "4,5,8 function build | build()",
      "9,9,9 function clean | function clean",
    ],
  },
  {
    what: "Markdown sections outside front matter, fences and comments",
    path: "a.md",
    text: `---
title: x
---
# Guide #
~~~sh
# not a heading
~~~
Set up
------
- item
---
<!--
# hidden
-->
### C#
## Use
Other
=====
text`,
    outline: [
      "4,4,16 heading Guide | # Guide",
      "  8,8,15 heading Guide.Set up | ## Set up",
      "    15,15,15 heading Guide.Set up.C# | ### C#",
      "  16,16,16 heading Guide.Use | ## Use",
      "17,17,19 heading Other | # Other",
    ],
  },
];
