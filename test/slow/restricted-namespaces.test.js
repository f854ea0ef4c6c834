// The sandbox's tests again, on a stand-in for a system where what bubblewrap starts has no capability.

import { describe } from "vitest";
import { sandboxKind } from "../sandbox/methods.js";

sandboxKind.name = "restricted";
describe("reading", () => import("../sandbox/reading.test.js"));
describe("writing", () => import("../sandbox/writing.test.js"));
describe("network", () => import("../sandbox/network.test.js"));
