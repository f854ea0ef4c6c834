import { APPROVAL_DIFFS } from "./approval-diffs.js";
import { CONSULTATIONS } from "./consultations.js";
import { PHONE } from "./phone.js";
import { RELEASE_1 } from "./release-1.js";
import { STEPS } from "./steps.js";
import { TIMELINE } from "./timeline.js";

/**
 * The store's format. Entry N takes a store from version N to N + 1, and the version is SQLite's `user_version`.
 * A released entry never changes: add another. Times are milliseconds since 1970, and `project` is a real path.
 */
export const MIGRATIONS: readonly string[] = [RELEASE_1, STEPS, CONSULTATIONS, TIMELINE, PHONE, APPROVAL_DIFFS];
