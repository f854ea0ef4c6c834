import type { Settings } from "../base/settings-schema.js";
import type { Store } from "../base/store.js";
import { Api } from "./api.js";
import { DataChanges } from "./changes.js";
import { Credentials } from "./credentials.js";
import { DataSources } from "./data.js";
import { Isolation } from "./isolation.js";
import { Network } from "./network.js";
import { publicOnly } from "./web/addresses.js";
import { Pages } from "./web/pages.js";
import { Searxng } from "./web/searxng.js";

export function sourceServices({ settings, store, env }: { settings: Settings; store: Store; env: NodeJS.ProcessEnv }) {
  const isolation = new Isolation(env);
  const network = new Network(settings.proxy);
  const dataSources = new DataSources(settings.sources, isolation, new Api(network, new Credentials(network, env)));
  return {
    isolation,
    network,
    dataSources,
    dataChanges: new DataChanges(dataSources, isolation, store),
    webPages: new Pages(settings.web, network, isolation, publicOnly()),
    searxng: new Searxng(settings.web, network),
  };
}
