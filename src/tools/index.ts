// Every tool. A file here exports tool records and nothing else; each record names the profiles that list it.

export * from "./codex.js";
export * from "./commands.js";
export * from "./consult.js";
export * from "./cycle.js";
export * from "./data.js";
export * from "./data-change.js";
export * from "./delegate.js";
export * from "./editing.js";
export * from "./executions.js";
export * from "./find.js";
export * from "./git.js";
export * from "./inbox.js";
export * from "./jobs.js";
export * from "./plans.js";
export * from "./projects.js";
export * from "./reading.js";
export * from "./research.js";
export * from "./screenshot.js";
export * from "./settings.js";
export * from "./undo.js";
export * from "./view-page.js";
export * from "./web.js";
export * from "./worktrees.js";
