import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { visible, visibleLines } from "../../base/visible.js";
import { size } from "../../base/wording.js";
import type { Outputs } from "../contract.js";
import { call, messageOf, pause } from "./api.js";
import { ErrorMessage } from "./parts.js";
import { inSight } from "./use-call.js";

/** Output goes to a file, of which the store says nothing. */
const POLL_MS = 400;
/** While the page follows the end, it holds about this much. */
const HELD_BYTES = 2 ** 20;
const SMALL_BYTES = 8192;

type Piece = Outputs["output"];

interface Props {
  job: string;
  /** One command or check of a Codex job. */
  entry?: number;
  isRunning: boolean;
}

/** It follows the end, unless the owner has scrolled away. Text is only ever added below, so what they read stays put. */
export function Output({ job, entry, isRunning }: Props) {
  const box = useRef<HTMLPreElement>(null);
  const follows = useRef(true);
  const running = useRef(isRunning);
  running.current = isRunning;
  const [isWhole, setWhole] = useState(false);
  const [pieces, setPieces] = useState<Piece[]>([]);
  const [error, setError] = useState<string>();

  useEffect(() => {
    let isWanted = true;
    (async () => {
      let held: Piece[] = [];
      for (let offset = isWhole ? 0 : undefined; isWanted; ) {
        // It is read first, so that the last request starts after the command has ended.
        const wasRunning = running.current;
        try {
          const piece = await call("output", { id: job, entry, offset });
          if (!isWanted) return;
          const mayDrop = follows.current && !isWhole;
          held = offset === undefined ? [piece] : joined(held, piece);
          if (mayDrop) held = held.filter(({ end }) => piece.end - end < HELD_BYTES);
          offset = mayDrop && piece.total - piece.end > HELD_BYTES ? undefined : piece.end;
          // A command can print faster than this reads, so only output that has ended is drawn all at once.
          if (wasRunning || piece.end >= piece.total) setPieces(held);
          setError(undefined);
          if (piece.end < piece.total) continue;
          if (!wasRunning) return;
        } catch (thrown) {
          setError(messageOf(thrown));
        }
        await pause(POLL_MS);
        await inSight();
      }
    })();
    return () => {
      isWanted = false;
    };
  }, [job, entry, isWhole]);
  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  });

  const [first, last] = [pieces[0], pieces.at(-1)];
  if (!first || !last) return <ErrorMessage error={error} />;
  if (last.total === 0 && !last.unfinished) return <p class="muted">{isRunning ? "No output yet." : "No output."}</p>;
  const gaps = pieces.map(({ start }, index) => start - (pieces[index - 1]?.end ?? start));
  const missing = gaps.reduce((sum, gap) => sum + gap, 0);
  const showAll = () => {
    follows.current = false;
    box.current?.scrollTo({ top: 0 });
    setWhole(true);
  };
  return (
    <>
      {first.start > 0 && (
        <p class="more">
          Not shown: the first {size(first.start)}.{" "}
          <button type="button" aria-busy={isWhole} onClick={showAll}>
            Show all
          </button>
        </p>
      )}
      {missing > 0 && (
        <p class="more">
          Not kept: {size(missing)} from the middle. To keep all of so long an output, have the command write to a file.
        </p>
      )}
      <pre
        ref={box}
        class="output text"
        role="log"
        aria-live="off"
        aria-label="Output"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls has to be in reach of the keyboard
        tabIndex={0}
        onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
          follows.current = scrollTop + clientHeight >= scrollHeight - 8;
        }}
      >
        {pieces.map(({ start, text }, index) => (
          <Lines key={start} text={text} missing={gaps[index] ?? 0} />
        ))}
        {visible(last.unfinished)}
      </pre>
      <ErrorMessage error={error} />
    </>
  );
}

/** Small pieces become one, so that a command that prints a line at a time does not fill the page with elements. */
function joined(held: Piece[], next: Piece): Piece[] {
  const last = held.at(-1);
  const isSmall = last?.end === next.start && (next.text === "" || last.end - last.start < SMALL_BYTES);
  return last && isSmall ? held.with(-1, { ...next, start: last.start, text: last.text + next.text }) : [...held, next];
}

function Lines({ text, missing }: { text: string; missing: number }) {
  const [shown, lines] = useMemo(() => [visibleLines(text), text.split("\n").length - 1], [text]);
  return (
    <span style={{ "--lines": lines }}>
      {missing > 0 && <span class="more">[{size(missing)} are not kept]</span>}
      {shown}
    </span>
  );
}
