// The real binary on a scratch home folder, and a tab of Chromium on its console.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { chromium } from "playwright-core";

/** Only a failing test waits this long. */
export const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60_000);
export const HELD = "git push --force origin main";
export const DENIED = /"permissionDecision":"deny"/;
export const SCREENS = ["activity", "reviews", "audit", "checkpoints", "policy", "playground", "detectors", "scopes", "ops"];

const given = path.resolve(process.env.INTERLOCK_BIN ?? fileURLToPath(new URL("../../target/debug", import.meta.url)));
const interlock = fs.statSync(given).isDirectory() ? path.join(given, "interlock") : given;

/** The program that a variable names, or else the first of these on PATH. */
export function find(variable, names) {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const candidates = names.flatMap((name) => folders.map((folder) => path.join(folder, name)));
  const found = process.env[variable] ?? candidates.find((file) => fs.existsSync(file));
  assert.ok(found, `put ${names[0]} on PATH, or name it in ${variable}`);
  return found;
}

export const launch = () => chromium.launch({ executablePath: find("CHROMIUM", ["chromium", "chromium-browser"]), args: ["--disable-gpu", "--disable-quic"] });

/** Starts a console on a scratch home folder. `stop` ends it and removes the folder. */
export async function serve() {
  const home = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "interlock-")));
  const cwd = path.join(home, "project");
  const transcript = path.join(home, ".claude/projects/project/session.jsonl");
  [cwd, path.dirname(transcript)].forEach((folder) => fs.mkdirSync(folder, { recursive: true }));
  const options = { cwd, env: { HOME: home, USER: "dev", PATH: process.env.PATH } };
  const run = (words, input = "") => execFileSync(interlock, words.split(" "), { ...options, input, encoding: "utf8", stdio: "pipe" });
  execFileSync("git", ["init", "--quiet"], options);
  run("install-hook --for claude-code");

  let server, ended;
  async function listen(port) {
    server = spawn(interlock, ["console", "--port", port], { ...options, stdio: ["ignore", "ignore", "pipe"] });
    ended = once(server, "exit");
    const [said] = await Promise.race([once(createInterface(server.stderr), "line"), ended]);
    const link = /http:\S+/.exec(said)?.[0];
    assert.ok(link, `the console did not start: ${said}`);
    return link;
  }
  async function kill() {
    server.kill();
    await ended;
  }
  const link = await listen("0");
  const { origin, port } = new URL(link);

  let calls = 0;
  return {
    cwd,
    home,
    kill,
    link,
    origin,
    run,
    policy: path.join(home, ".interlock/policy.json"),
    restart: () => listen(port),

    async stop() {
      await kill();
      // A probe of the doctor's may still be writing there.
      await fs.promises.rm(home, { recursive: true, force: true, maxRetries: 10 });
    },

    /** Has the hook judge a call, which is never run, and gives its answer. */
    hook(input, tool = "Bash") {
      const id = `toolu_${++calls}`;
      const tool_input = typeof input === "string" ? { command: input } : input;
      const content = [{ type: "tool_use", id, name: tool, input: tool_input }];
      const row = { type: "assistant", sessionId: "session", cwd, timestamp: new Date().toISOString(), message: { content } };
      fs.appendFileSync(transcript, `${JSON.stringify(row)}\n`);
      const payload = { hook_event_name: "PreToolUse", session_id: "session", tool_use_id: id, cwd, tool_name: tool, tool_input };
      return run("hook --agent claude-code --reviews always", JSON.stringify(payload));
    },
  };
}

/** Starts a console and a tab for one test, which also fails on a script's error or on a request to another origin. */
export async function start(test, browser) {
  const served = await serve();
  const { link, origin } = served;
  const context = await browser.newContext();
  const problems = [];
  test.after(async () => {
    await context.close();
    await served.stop();
    assert.deepEqual(problems, []);
  });

  const requests = [];
  context.setDefaultTimeout(PATIENCE_MS);
  context.on("weberror", (error) => problems.push(error.error().message));
  context.on("console", (message) => /Content.Security.Policy/i.test(message.text()) && problems.push(message.text()));
  context.on("request", (request) => {
    requests.push(request.url());
    if (new URL(request.url()).origin !== origin) problems.push(request.url());
  });
  const page = await context.newPage();

  return {
    ...served,
    context,
    page,
    requests,

    async unlock() {
      await page.goto(link);
      await page.getByRole("button", { name: "Re-lock" }).waitFor();
      await page.locator("#activity").waitFor();
    },

    /** Loads a screen afresh, so that nothing of the last one can satisfy a wait. */
    async open(screen) {
      await page.goto("about:blank");
      await page.goto(`${origin}/#/${screen}`);
      await page.locator("main h1").waitFor();
    },
  };
}

/** Waits until an element that matches the selector holds this text. */
export const sees = (page, selector, text) => page.locator(selector).filter({ hasText: text }).first().waitFor();
