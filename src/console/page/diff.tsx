import { html } from "diff2html";
import type { DiffBlock } from "diff2html/lib-esm/types.js";
import type { ComponentChildren } from "preact";
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import type { ShownDiff } from "../../base/shown-diff.js";
import { visible } from "../../base/visible.js";
import { More, Text } from "./parts.js";
import { piecesOf } from "./patch.js";

export const FILES_AT_A_TIME = 200;
const LINE_REM = 1.25;

/** Only what comes near the screen is drawn. */
export function Diff({ summary, files }: ShownDiff) {
  const [most, setMost] = useState(FILES_AT_A_TIME);
  return (
    <div class="diff">
      <Text text={summary.map(visible).join("\n")} />
      {files.slice(0, most).map((file) => (
        <File key={file.name} {...file} />
      ))}
      <More left={files.length - most} unit="file" show={() => setMost(most + FILES_AT_A_TIME)} />
    </div>
  );
}

/** `children` are its buttons. Without `hunks` its name says all, as for a change of mode. */
export function File({ name, hunks, children }: { name: string; hunks?: string; children?: ComponentChildren }) {
  const pieces = useMemo(() => (hunks ? piecesOf(hunks) : []), [hunks]);
  return (
    <div class="file">
      <div class="file-actions">{children}</div>
      {hunks ? (
        <details open>
          <summary>{visible(name)}</summary>
          {pieces.map((piece, index) => (
            <Piece key={index} {...piece} />
          ))}
        </details>
      ) : (
        <p>{visible(name)}</p>
      )}
    </div>
  );
}

function Piece({ blocks, lines }: { blocks: DiffBlock[]; lines: number }) {
  const place = useRef<HTMLDivElement>(null);
  useEffect(() => {
    const element = place.current;
    if (!element) return;
    const watch = new IntersectionObserver(
      (entries) => {
        if (!entries.some(({ isIntersecting }) => isIntersecting)) return;
        watch.disconnect();
        element.replaceChildren(...draw(blocks));
      },
      { rootMargin: "1500px" },
    );
    watch.observe(element);
    return () => watch.disconnect();
  }, [blocks]);
  return <div ref={place} class="piece" style={{ "--height": `${lines * LINE_REM}rem` }} />;
}

/** diff2html escapes the text, and the content policy would stop any script or style that got past it. */
function draw(blocks: DiffBlock[]): Element[] {
  const names = { oldName: "", newName: "", language: "" };
  const file = { ...names, blocks, addedLines: 0, deletedLines: 0, isCombined: false, isGitDiff: true };
  const drawn = html([file], {
    drawFileList: false,
    matching: "lines",
    matchingMaxComparisons: 100,
    maxLineLengthHighlight: 400,
  });
  return [...new DOMParser().parseFromString(drawn, "text/html").querySelectorAll("table")];
}
