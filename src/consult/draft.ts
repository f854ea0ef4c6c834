import type { Settings } from "../base/settings-schema.js";
import type { Repositories } from "../git/repositories.js";
import type { Project } from "../policy/project.js";
import type { Ripgrep } from "../workspace/ripgrep.js";
import { builtInAdapter } from "./adapters.js";
import { type BundleRequest, buildBundle } from "./bundle.js";
import { chooseRoute } from "./routes.js";

interface Ask extends Pick<BundleRequest, "question" | "diff" | "repo"> {
  task_kind?: string;
  mode?: string;
  files?: string[];
  adapter?: string;
}

/** The draft that a call of `consult_ask` stands for. It saves nothing. */
export async function draftOf(
  { question, files = [], diff, repo, mode, task_kind, adapter: name = "paste" }: Ask,
  call: { project: Project; settings: Settings; ripgrep: Ripgrep; repositories: Repositories },
) {
  const route = chooseRoute({
    mode,
    taskKind: task_kind ?? (diff && !mode?.includes("research") ? "review" : undefined),
  });
  const adapter = builtInAdapter(name, route.mode, call.settings.consult);
  const bundle = await buildBundle(call.project, { ...route, question, files, diff, repo }, call);
  return { ...route, ...bundle, adapter, title: question };
}
