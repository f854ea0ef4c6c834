// Zod would compile a parser for each schema that it first uses, which costs a start more than it saves the calls.
// A schema reads this setting when it is made, so this file is imported before any other.

import * as z from "zod";

z.config({ jitless: true });
