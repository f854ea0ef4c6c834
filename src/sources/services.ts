import type { Home } from "../base/home.js";
import { Previews } from "../base/previews.js";
import type { Settings } from "../base/settings-schema.js";
import type { Store } from "../base/store.js";
import { Api } from "./api.js";
import { DataChanges } from "./changes.js";
import { ChildRunner } from "./child-runner.js";
import { Credentials } from "./credentials.js";
import { DataSources } from "./data.js";
import { Network } from "./network.js";
import { publicOnly } from "./web/addresses.js";
import { Pages } from "./web/pages.js";
import { Searxng } from "./web/searxng.js";

interface Parts {
  settings: Settings;
  store: Store;
  home: Home;
  env: NodeJS.ProcessEnv;
}

export function sourceServices({ settings, store, home, env }: Parts) {
  const childRunner = new ChildRunner(env);
  const network = new Network(settings.proxy);
  const dataSources = new DataSources(settings.sources, childRunner, new Api(network, new Credentials(network, env)));
  return {
    childRunner,
    network,
    dataSources,
    dataChanges: new DataChanges(dataSources, childRunner, new Previews(store), home.path("store", "old-rows")),
    webPages: new Pages(settings.web, network, childRunner, publicOnly()),
    searxng: new Searxng(settings.web, network),
  };
}
