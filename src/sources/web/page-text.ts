import { convert, type FormatCallback, type HtmlToTextOptions } from "html-to-text";
import { paragraphs } from "../../base/wording.js";

const UNREAD = ["title", "script", "style", "template", "svg", "iframe", "nav", "select", "button", "[hidden]"];
/** Deeper elements are left out, since the converter recurses. */
const DEEPEST = 400;
const FENCE = "```";

/** A page's title and main content, with Markdown's headings, links and code fences. */
export function pageText({ html, url }: { html: string; url: string }): string {
  const title = convert(/<title\b[^<>]*>([^<]*)/i.exec(html)?.[1] ?? "", { wordwrap: false });
  const declared = /<base\s[^<>]*href\s*=\s*["']([^"']+)/i.exec(html)?.[1] ?? "";
  const options = optionsFor(URL.canParse(declared, url) ? new URL(declared, url).href : url);
  const main = /<main\b/i.test(html) && convert(html, { ...options, baseElements: { selectors: ["main"] } }).trim();
  return paragraphs(title && `Title: ${title}`, main || convert(html, options).trim());
}

function optionsFor(base: string): HtmlToTextOptions {
  const link: FormatCallback = (element, walk, builder) => {
    const href: string = element.attribs?.href ?? "#";
    const target = !href.startsWith("#") && URL.canParse(href, base) ? new URL(href, base).href : "";
    const isShown = /^(?:https?|mailto):/.test(target);
    if (isShown) builder.addInline("[");
    walk(element.children, builder);
    if (isShown) builder.addInline(`](${target})`);
  };
  const picture: FormatCallback = ({ attribs }, _walk, builder) => {
    if (attribs?.alt?.trim()) builder.addInline(`(picture: ${attribs.alt})`);
  };
  const headings = [1, 2, 3, 4, 5, 6].map((level) => [`h${level}`, block(2, (text) => `${"#".repeat(level)} ${text}`)]);
  const formatters: Record<string, FormatCallback> = {
    a: link,
    img: picture,
    pre: block(2, (text) => `${FENCE}\n${text.replace(/^\n|\n$/g, "")}\n${FENCE}`),
    tr: block(1, (text) => text.trimEnd().replace(/ ?\|$/, "")),
    ...Object.fromEntries(headings),
    ...Object.fromEntries(["dt", "dd", "caption", "figcaption", "summary"].map((name) => [name, block(1, String)])),
  };
  return {
    wordwrap: false,
    limits: { maxDepth: DEEPEST, maxInputLength: Number.POSITIVE_INFINITY },
    formatters,
    selectors: [
      ...Object.keys(formatters).map((name) => ({ selector: name, format: name })),
      ...UNREAD.map((selector) => ({ selector, format: "skip" })),
      ...["td", "th"].map((selector) => ({ selector, format: "inlineSurround", options: { suffix: " | " } })),
      { selector: "ul", options: { itemPrefix: "- " } },
    ],
  };
}

function block(lineBreaks: number, blockTransform: (text: string) => string): FormatCallback {
  return ({ name, children }, walk, builder) => {
    builder.openBlock({ leadingLineBreaks: lineBreaks, isPre: name === "pre" });
    walk(children, builder);
    builder.closeBlock({ trailingLineBreaks: lineBreaks, blockTransform });
  };
}
