// A row reads: start, name and end line, kind, qualified name | signature. Its indent is the depth.
export const samples = [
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
    what: "Go methods by receiver and each name of a group",
    path: "a.go",
    text: `package a
// Shop sells.
type Shop[T any] struct {
	n int
}
type Till interface{ Open() error }
const (
	// A is first.
	A = iota
	B
)
func (s *Shop[T]) Sell(n int) error { x := 1; return nil }
func main() {}
var debug bool`,
    outline: [
      "2,3,5 struct Shop | type Shop[T any] struct",
      "6,6,6 interface Till | type Till interface",
      "  6,6,6 method Till.Open | Open() error",
      "8,9,9 constant A | const A = iota",
      "10,10,10 constant B | const B",
      "12,12,12 method Shop.Sell | func (s *Shop[T]) Sell(n int) error",
      "13,13,13 function main | func main()",
      "14,14,14 variable debug | var debug bool",
    ],
  },
  {
    what: "Rust methods by the type of their impl block",
    path: "a.rs",
    text: `//! The crate.
/// A shop.
#[derive(Debug)]
pub struct Shop<T> { n: T }
impl<T> fmt::Display for Shop<T> {
    fn fmt(&self) -> Result { let x = 1; }
}
trait Till { fn open(&self); }
mod geo { pub const ORIGIN: u8 = 0; }
macro_rules! twice { () => {} }
enum Size { S }
extern "C" { fn abs(n: i32) -> i32; }`,
    outline: [
      "2,4,4 struct Shop | pub struct Shop<T>",
      "5,5,7 impl Shop | impl<T> fmt::Display for Shop<T>",
      "  6,6,6 method Shop.fmt | fn fmt(&self) -> Result",
      "8,8,8 trait Till | trait Till",
      "  8,8,8 method Till.open | fn open(&self)",
      "9,9,9 module geo | mod geo",
      "  9,9,9 constant geo.ORIGIN | pub const ORIGIN: u8 = 0",
      "10,10,10 macro twice | macro_rules! twice",
      "11,11,11 enum Size | enum Size",
      "12,12,12 function abs | fn abs(n: i32) -> i32",
    ],
  },
  {
    what: "Java types and members",
    path: "A.java",
    text: `/** A shop. */
@Entity
public class Shop {
  static final int LIMIT = 3;
  Shop() {}
  @Override
  public void sell(int n) throws Error { int local; }
  enum Size { S; int width() { return 1; } }
}
record Point(int x) {}
interface Till { void open(); }`,
    outline: [
      "1,3,9 class Shop | public class Shop",
      "  4,4,4 constant Shop.LIMIT | static final int LIMIT = 3",
      "  5,5,5 constructor Shop.Shop | Shop()",
      "  6,7,7 method Shop.sell | public void sell(int n) throws Error",
      "  8,8,8 enum Shop.Size | enum Size",
      "    8,8,8 method Shop.Size.width | int width()",
      "10,10,10 record Point | record Point(int x)",
      "11,11,11 interface Till | interface Till",
      "  11,11,11 method Till.open | void open()",
    ],
  },
  {
    what: "C# members under a file-scoped namespace",
    path: "A.cs",
    text: `namespace Town.Market;
/// <summary>A shop.</summary>
[Serializable]
public class Shop {
  const int Limit = 3;
  public int Stock { get; set; }
  public Shop() : base() {}
#if DEBUG
  void Dump() => Log();
#endif
  public static Shop operator +(Shop a, Shop b) => a;
}`,
    outline: [
      "1,1,12 namespace Town.Market | namespace Town.Market",
      "  2,4,12 class Town.Market.Shop | public class Shop",
      "    5,5,5 constant Town.Market.Shop.Limit | const int Limit = 3",
      "    6,6,6 property Town.Market.Shop.Stock | public int Stock",
      "    7,7,7 constructor Town.Market.Shop.Shop | public Shop()",
      "    9,9,9 method Town.Market.Shop.Dump | void Dump()",
      "    11,11,11 method Town.Market.Shop.operator+ | public static Shop operator +(Shop a, Shop b)",
    ],
  },
  {
    what: "C declarations inside #if blocks and behind decorating macros",
    path: "a.h",
    text: `#define LIMIT 3
#define MAX(a, b) \\
  ((a) > (b))
__BEGIN_DECLS
#ifdef X
/* Opens. */
extern char *open_shop (int n) __THROW __nonnull ((1));
#else
LIB_API int close_shop OF((int n));
#endif
typedef struct { int x; } Point;
typedef int (*Visit)(void);
static const int size = 2;
int main(void) { int local; }`,
    outline: [
      "1,1,1 macro LIMIT | #define LIMIT 3",
      "2,2,3 macro MAX | #define MAX(a, b)",
      "6,7,7 function open_shop | extern char *open_shop (int n)",
      "9,9,9 function close_shop | int close_shop (int n)",
      "11,11,11 struct Point | typedef struct { … } Point",
      "12,12,12 type Visit | typedef int (*Visit)(void)",
      "13,13,13 constant size | static const int size = 2",
      "14,14,14 function main | int main(void)",
    ],
  },
  {
    what: "C++ members in and out of line",
    path: "a.cpp",
    text: `namespace town::market {
class LIB_PUBLIC Shop : public Base {
 public:
  Shop();
  // Counts.
  LIB_CONSTEXPR
  int size() const { return 1; }
  operator bool() const;
};
template <class T>
T& Box<T>::get() { T local; }
Shop::Shop() : n(0) {}
Shop::~Shop() {}
using Id = int;
}`,
    outline: [
      "1,1,15 namespace town.market | namespace town::market",
      "  2,2,9 class town.market.Shop | class Shop : public Base",
      "    4,4,4 method town.market.Shop.Shop | Shop()",
      "    5,7,7 method town.market.Shop.size | int size() const",
      "    8,8,8 method town.market.Shop.operator bool | operator bool() const",
      "  10,11,11 method town.market.Box.get | template <class T> T& Box<T>::get()",
      "  12,12,12 method town.market.Shop.Shop | Shop::Shop()",
      "  13,13,13 method town.market.Shop.~Shop | Shop::~Shop()",
      "  14,14,14 type town.market.Id | using Id = int",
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
