// What page.ts and the program that it starts in the sandbox, page.entry.ts, say to each other.

export const PAGE_ACTIONS = ["click", "fill", "select", "press", "hover", "wait"] as const;

export interface PageAction {
  action: (typeof PAGE_ACTIONS)[number];
  target?: string;
  text?: string;
}

export interface PageRequest {
  url: string;
  width: number;
  height: number;
  actions: PageAction[];
  /** The only ports of localhost that the browser may reach. */
  ports: number[];
  browser: string;
  /** The folder of playwright-core. */
  playwright: string;
}

export interface PageView {
  url: string;
  title: string;
  /** The HTTP status of the last page that was loaded. */
  status?: number;
  /** Of the whole page, in pixels. */
  size: { width: number; height: number };
  picture: { data: string; mimeType: string };
  /** What the page shows as text, by which the picture is checked for secrets. */
  text: string;
  consoleErrors: string[];
  failedRequests: string[];
  dialogs: string[];
  /** The action that ended the list, with the page's accessibility tree to choose another target from. */
  failedAction?: { index: number; error: string; outline: string };
}

export type PageReply = { view: PageView } | { error: string };
