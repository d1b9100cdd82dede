// A second browser, on a session bus of its own where a mock of the desktop receives its notifications.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { test } from "node:test";

import puppeteer from "puppeteer-core";

import { DENIED, HELD, PATIENCE_MS, SCREENS, find, serve } from "./scratch.js";

/** Starts a display, the bus and the mock. `notified` resolves with the first notification that holds a text. */
async function startDesktop(t, env) {
  // A headless Firefox sends the desktop nothing.
  const screen = spawn("Xvfb", ["-displayfd", "1", "-nolisten", "tcp"], { env, stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => screen.kill());
  const [display] = await once(createInterface(screen.stdout), "line");
  const bus = spawn("dbus-daemon", ["--session", "--nofork", "--print-address"], { env, stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => bus.kill());
  const [address] = await once(createInterface(bus.stdout), "line");
  const onBus = { ...env, DISPLAY: `:${display}`, DBUS_SESSION_BUS_ADDRESS: address };
  // Firefox draws a notification itself unless the desktop's can be clicked.
  const template = ["--template", "notification_daemon", "--parameters", '{"capabilities": "body actions"}'];
  const mock = spawn("/usr/bin/python3", ["-u", "-m", "dbusmock", ...template], { env: onBus, stdio: ["ignore", "pipe", "ignore"] });
  t.after(() => mock.kill());
  const lines = createInterface(mock.stdout)[Symbol.asyncIterator]();
  async function notified(text) {
    for await (const line of lines) if (line.includes(" Notify ") && line.includes(text)) return line;
    assert.fail("the mock of the desktop has ended; install python3-dbusmock");
  }
  return { env: onBus, notified };
}

test("in Firefox every screen shows, a held call reaches the desktop, and it can be approved", { timeout: 3 * PATIENCE_MS }, async (t) => {
  const { home, hook, link, origin, stop } = await serve();
  let browser = undefined;
  // This comes first, so that Firefox ends before its display does.
  t.after(async () => {
    await browser?.close();
    await stop();
  });
  const desktop = await startDesktop(t, { HOME: home, PATH: process.env.PATH });
  browser = await puppeteer.launch({
    browser: "firefox",
    executablePath: find("FIREFOX", ["firefox", "firefox-esr"]),
    env: desktop.env,
    headless: false,
    extraPrefsFirefox: { "permissions.default.desktop-notification": 1, "alerts.useSystemBackend": true },
  });
  const page = await browser.newPage();
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.setDefaultTimeout(PATIENCE_MS);

  await page.goto(link);
  await page.waitForSelector("#activity");
  for (const screen of SCREENS) {
    await page.click(`[data-screen=${screen}]`);
    await page.waitForSelector(`[data-screen=${screen}][aria-current]`);
    assert.ok(await page.$("main h1"), screen);
  }

  await page.goto(`${origin}/#/reviews`);
  await page.click("#alerts");
  await page.waitForSelector("#alerts[aria-pressed=true]");
  assert.match(hook(HELD), DENIED);
  assert.match(await desktop.notified("A call is waiting"), /force-push/);
  await page.locator("[data-action=approve] button").click();
  await page.waitForSelector("[data-action=revoke]");
  assert.doesNotMatch(hook(HELD), DENIED);
  assert.deepEqual(problems, []);
});
