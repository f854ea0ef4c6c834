// One review in the forms that ChatGPT gives it, as the copy button yields them. These were written for the tests.

const F = "```";
const [REDUCE, LOG] = ["items.reduce((a, b) => a + b)", 'log("done", 1);'];

/** What every form must be read as: each finding's severity and place. */
export const PLACES = ["high src/total.js:2", "low src/total.js:4", "medium src/total.js:1"];

/** For each form: its text, its findings' own numbers, and how many of them quote code. */
export const WRITTEN = {
  "numbered headings with bold labels": [
    `## Summary
The total is fragile, above all in src/total.js:2.

## Findings

### 3. An empty list throws
**Severity:** High  
**File:** \`src/total.js:2\`  
**Evidence:**
${F}js
return ${REDUCE};
${F}
**Fix:** Start from 0.

### 7. A log at load
**Severity:** Low  
**File:** \`src/total.js\`, line 4  
**Evidence:** \`${LOG}\`  
**Fix:** Remove it, in two steps:
1. Drop the call in src/total.js:4.
2. Drop the import.

### 9. No type check
**Severity:** Medium  
**Location:** src/total.js#L1

A high number of callers pass null.

## Tests
- Add an empty cart to test/total.test.js:5

**Verdict:** request changes

Would you like me to write the patch?`,
    "3 7 9",
    2,
  ],
  "a list with nested lists": [
    `I found three problems, the worst in \`src/total.js:2\`:

1. **High: an empty list throws** (\`src/total.js:2\`)
   - \`${REDUCE}\` has no initial value.
   - It is called from src/cart.js:9 too.
     - That is a low-level path.
   - Fix: start from 0.
2. **Low: a log at load** (\`src/total.js:4\`)
   - Evidence: \`${LOG}\`
3. **Medium: no type check** (\`src/total.js:1\`)
   1. Callers pass null, see src/cart.js:3.
   2. Nothing catches it.`,
    "1 2 3",
    2,
  ],
  "a table": [
    `Here is my review.

| # | Severity | Location | Finding | Evidence | Fix |
|---|---|---|---|---|---|
| 4 | 🔴 High | \`src/total.js:2\` | An empty list throws | \`${REDUCE}\` | Use \`a \\|\\| 0\` |
| 5 | Low | \`src/total.js:4\` | A log at load | \`${LOG}\` | Remove it |
| 8 | Medium | \`src/total.js:1\` | No type check | | Check it |`,
    "4 5 8",
    2,
  ],
  "a table with file and line apart": [
    `| Priority | File | Line | Issue |
|:--|:--|--:|:--|
| **High** | src/total.js | 2 | \`${REDUCE}\` throws on an empty list |
| Low | src/total.js | 4 | A log at load |
| Medium | src/total.js | 1–3 | No type check |`,
    "1 2 3",
    1,
  ],
  "bold titles": [
    `**Finding 2: An empty list throws**
Severity: high | File: src/total.js:2

${F}javascript
${REDUCE}
${F}

Start it from 0 instead:

${F}javascript
items.reduce((a, b) => a + b, 0)
${F}

**Finding 4: A log at load**
Severity: low | File: src/total.js:4

**Finding 6: No type check**
Severity: medium | File: src/total.js:1`,
    "2 4 6",
    1,
  ],
  "bold labels alone": [
    `- **Severity:** High
- **File:** src/total.js
- **Line:** 2
- **Claim:** An empty list throws.
- **Evidence:** \`${REDUCE}\` has no start value, so it throws.

---

- **Severity:** Low
- **File:** src/total.js
- **Line:** 4
- **Claim:** A log at load.

---

- **Severity:** Medium
- **File:** src/total.js
- **Line:** 1
- **Claim:** No type check.`,
    "1 2 3",
    1,
  ],
  "sections by severity": [
    `# Review of the total

## High severity
- **An empty list throws** — \`src/total.js:2\`
  - \`${REDUCE}\` needs a start.

## Low
- **A log at load** — \`src/total.js:4\`

## Medium priority
- **No type check** — line 1 of \`src/total.js\`

## Conclusion
Fix src/total.js:2 first.`,
    "1 2 3",
    1,
  ],
  "headings under categories, after an overview": [
    `| ID | Severity | Where |
|---|---|---|
| F1 | High | src/total.js:2 |
| F2 | Low | src/total.js:4 |
| F3 | Medium | src/total.js:1 |

## Correctness

### F1. An empty list throws
In \`src/total.js:2\`, \`${REDUCE}\` has no start.

## Style

### F2. A log at load
\`src/total.js:4\` logs whenever it is imported.

### F3. No type check
See \`src/total.js:1\`. Memory use is high too.`,
    "F1 F2 F3",
    1,
  ],
  "headings with tags and no numbers": [
    `### [High] An empty list throws
\`src/total.js:2\`

#### Evidence
${F}js
${REDUCE}
${F}

#### Recommendation
Start from 0.

### [Low] A log at load
\`src/total.js:4\`

### [Medium] No type check
\`src/total.js:1\``,
    "1 2 3",
    1,
  ],
  "bare numbers over their fields": [
    `### Finding 1
**Severity:** High  
**Location:** src/total.js:2  
**Summary:** An empty list throws.  
**Tests:** add one  
**Evidence:** \`${REDUCE}\`

### Finding 2
**Severity:** Low  
**Location:** src/total.js:4

### Finding 5
**Severity:** Medium  
**Location:** src/total.js:1`,
    "1 2 5",
    1,
  ],
  "one line each": [
    `- **High** \`src/total.js:2\` throws on an empty list.
- **Low** \`src/total.js:4\` logs at load.
- **Medium** \`src/total.js:1\` checks no type.`,
    "1 2 3",
    0,
  ],
};
