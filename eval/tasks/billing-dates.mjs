import { replacing, source, testFile } from "../task.mjs";

export default {
  request:
    "A customer who subscribed on 31 January was not billed in February. Billing is monthly on the day of subscribing, or on the last day of a month that is too short for it. Fix the schedule.",
  files: {
    "src/dates.js": source`
/** Dates are text, such as 2025-01-31. */
export function addMonths(day, months) {
  const date = new Date(day);
  date.setUTCMonth(date.getUTCMonth() + months);
  return date.toISOString().slice(0, 10);
}
`,
    "src/schedule.js": source`
import { addMonths } from "./dates.js";

export function schedule(start, count) {
  const days = [start];
  while (days.length < count) days.push(addMonths(days.at(-1), 1));
  return days;
}
`,
    "test/schedule.test.js": testFile(
      'import { schedule } from "../src/schedule.js";',
      "billing goes on into the next year",
      'assert.deepEqual(schedule("2024-12-15", 2), ["2024-12-15", "2025-01-15"]);',
    ),
  },
  check: async ({ assert, load }) => {
    const { schedule } = await load("./src/schedule.js");
    assert.deepEqual(schedule("2025-01-31", 4), ["2025-01-31", "2025-02-28", "2025-03-31", "2025-04-30"]);
    assert.deepEqual(schedule("2023-12-30", 4), ["2023-12-30", "2024-01-30", "2024-02-29", "2024-03-30"]);
    assert.deepEqual(schedule("2025-02-28", 2), ["2025-02-28", "2025-03-28"]);
  },
  solution: {
    "src/dates.js": replacing(
      "  return date",
      "  if (date.getUTCDate() !== new Date(day).getUTCDate()) date.setUTCDate(0);\n  return date",
    ),
    "src/schedule.js": replacing("days.at(-1), 1", "start, days.length"),
  },
  mistake: { "src/schedule.js": replacing("start, days.length", "days.at(-1), 1") },
};
