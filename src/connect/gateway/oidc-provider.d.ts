// oidc-provider's main entry only gathers these modules, and warns on any Node.js but the LTS releases from 22 on.
// The gateway is tested on Node.js 20 with the bundled version, so it imports them directly.

declare module "oidc-provider/lib/provider.js" {
  export { Provider } from "oidc-provider";
}

declare module "oidc-provider/lib/helpers/errors.js" {
  import { errors } from "oidc-provider";
  export = errors;
}
