export const compiledSamples = [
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
];
