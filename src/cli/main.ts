#!/usr/bin/env node
import { runCommand } from "./commands.js";

void runCommand(process.argv.slice(2));
