// A Stop hook for Claude Code, which reads one JSON object from it. It always exits 0: exit 2 would block the agent.

import { json } from "node:stream/consumers";
import type { Command } from "commander";
import * as z from "zod";
import { asTrestleError, TrestleError } from "../base/errors.js";
import { count, paragraphs } from "../base/wording.js";
import { gateDecision } from "../codex/review.js";
import { PROFILE_BY_NAME } from "../server/profiles.js";
import type { Services } from "../tools/services.js";
import { callToEnd } from "./call.js";
import { ownerText } from "./consult-owner.js";
import { exitCleanly, inCurrentFolder, wholeNumber } from "./open.js";

/** `stop_hook_active`: the agent has already been sent back since the user last wrote. */
const stopEvent = z.object({ stop_hook_active: z.boolean().default(false) });

/** `reason` goes to the agent, and `systemMessage` to the user, who always hears why an agent may stop. */
type Verdict = { decision: "block"; reason: string } | { systemMessage: string };

export function gateCommand(program: Command): void {
  program
    .command("gate")
    .description("as a Stop hook: have Codex review the uncommitted work, and send the agent back to fix it")
    .option("--rounds <number>", "the most reviews for one of the user's messages", wholeNumber, 2)
    .action(async ({ rounds }: { rounds: number }, command: Command) => {
      const print = (verdict: Verdict) => console.log(JSON.stringify(verdict));
      try {
        const event = stopEvent.safeParse(process.stdin.isTTY ? {} : await json(process.stdin).catch(() => null)).data;
        if (!event)
          throw new TrestleError("invalid_arguments", "Its input is not a hook's event.", "See docs/codex.md.");
        await inCurrentFolder(command, async (services, folder) => {
          exitCleanly(services, 1);
          print(await verdictOn(services, folder, event.stop_hook_active, rounds));
        });
      } catch (error) {
        print(unreviewed(asTrestleError(error).ownerMessage));
      }
    });
}

async function verdictOn(
  services: Services,
  folder: string,
  wasSentBack: boolean,
  mostRounds: number,
): Promise<Verdict> {
  const review = () => callToEnd(services, PROFILE_BY_NAME.delegate, "codex_review", {}, folder);
  const gate = await gateDecision(services, await services.projects.open(folder), { wasSentBack, mostRounds }, review);
  if (gate.decision === "out-of-rounds") return unreviewed(`It has had its ${count(mostRounds, "round")}.`);
  if (gate.decision === "failed" && gate.result.error === "not_found")
    return { systemMessage: "Trestle's gate: there is no uncommitted work to review." };
  if (gate.decision === "failed") return unreviewed(await ownerText(gate.result));
  if (gate.decision === "unchanged") {
    const verdict = gate.asksForChanges ? ", which requested changes. Its findings still stand" : "";
    return { systemMessage: `Trestle's gate: nothing has changed since the last review${verdict}.` };
  }
  if (gate.decision === "pass") return { systemMessage: `Trestle's gate: ${gate.review}` };
  const advice = "Codex has reviewed the uncommitted work. Fix what is really wrong, and say why you leave the rest.";
  return { decision: "block", reason: paragraphs(advice, gate.result.text) };
}

function unreviewed(why: string): Verdict {
  return { systemMessage: `Trestle's gate has not reviewed the latest changes.\n${why}` };
}
