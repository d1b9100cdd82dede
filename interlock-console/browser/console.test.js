import assert from "node:assert/strict";
import fs from "node:fs";
import { after, before, test } from "node:test";

import { DENIED, HELD, SCREENS, launch, sees, start } from "./scratch.js";

let browser;
before(async () => (browser = await launch()));
after(() => browser.close());

/** The user's policy, with one more rule. */
function denying(file, command) {
  const resources = [{ id: "it", kind: "command", uri: command }];
  const rules = [{ id: "not-that", effect: "deny", actor: "agent", operations: ["execute"], resource: "it" }];
  return JSON.stringify({ ...JSON.parse(fs.readFileSync(file, "utf8")), resources, rules }, null, 2);
}

async function tryCode(page, code) {
  await page.getByLabel("Link or code").fill(code);
  await page.locator("#unlock .primary").click();
}

test("the link unlocks one tab, until it is locked again", async (t) => {
  const { context, hook, open, origin, page, unlock } = await start(t, browser);
  hook(HELD);
  await unlock();
  assert.equal(page.url(), `${origin}/#/activity`);
  await open("reviews");
  await sees(page, ".review pre", HELD);

  const other = await context.newPage();
  await other.goto(`${origin}/#/reviews`);
  await sees(other, ".review", "pending");
  assert.equal(await other.locator(".review button").count(), 0);
  assert.ok(!(await other.content()).includes(HELD));
  assert.match(hook(HELD), DENIED);
  await other.close();

  await page.getByRole("button", { name: "Re-lock" }).click();
  await page.locator(".notice.locked").waitFor();
  assert.ok(!(await page.content()).includes(HELD));
});

test("after ten wrong codes the right one is refused", async (t) => {
  const { link, open, page } = await start(t, browser);
  await open("activity");
  await page.locator("#lock").click();
  for (let left = 9; left > 0; left--) {
    await tryCode(page, "wrong");
    await sees(page, "#unlock-error", `Tries left: ${left}`);
  }
  await tryCode(page, "wrong");
  await sees(page, "#unlock-error", "Too many wrong codes");
  const [answer] = await Promise.all([page.waitForResponse("**/api/unlock"), tryCode(page, link)]);
  assert.equal(answer.status(), 429);
  assert.equal(await page.evaluate(() => sessionStorage.getItem("token")), null);
});

test("an approval lets the hook pass one retry", async (t) => {
  const { hook, open, page, unlock } = await start(t, browser);
  assert.match(hook(HELD), DENIED);
  await unlock();
  await open("reviews");
  await sees(page, "[data-until]", /\d+:\d\d left/);
  await page.getByRole("button", { name: "Approve" }).click();
  await sees(page, ".review .pill", "approved");
  assert.doesNotMatch(hook(HELD), DENIED);
  await sees(page, ".review .pill", "executed");
  assert.match(hook(HELD), DENIED);
});

test("reviews are settled from the keyboard, and an approval can be revoked", async (t) => {
  const { hook, open, page, unlock } = await start(t, browser);
  hook(HELD);
  hook("terraform destroy");
  await unlock();
  await open("reviews");
  await page.keyboard.type("jjkrnot today\n");
  await sees(page, ".review:has(.pill.bad)", /--force[^]*not today/);
  await page.locator("h1").click();
  await page.keyboard.type("jja");
  await page.getByRole("button", { name: "Revoke" }).click();
  await sees(page, ".review .pill", "revoked");
  assert.match(hook("terraform destroy"), DENIED);
  await page.keyboard.type("3");
  await sees(page, "h1", "Audit log");
  await page.keyboard.type("?");
  await page.locator("#keys[open]").waitFor();
});

test("a newly held call brings one alert, and an earlier one none", async (t) => {
  const { context, hook, open, page } = await start(t, browser);
  await context.addInitScript(() => {
    window.alerts = [];
    window.Notification = class extends EventTarget {
      static permission = "granted";
      static requestPermission = async () => "granted";
      constructor(_, { body }) {
        super();
        window.alerts.push(body);
      }
    };
  });
  hook(HELD);
  await open("activity");
  await page.locator("#alerts").click();
  await page.locator("#alerts[aria-pressed=true]").waitFor();
  hook("terraform destroy");
  await sees(page, "#waiting", "2");
  assert.deepEqual(await page.evaluate(() => window.alerts), ["infrastructure"]);
});

test("a policy is checked, tested and saved, and then the hook follows it", async (t) => {
  const { hook, open, page, policy, unlock } = await start(t, browser);
  assert.doesNotMatch(hook("make deploy"), DENIED);
  hook(HELD);
  await unlock();
  await open("reviews");
  await page.getByRole("button", { name: "Approve" }).click();
  await sees(page, ".review .pill", "approved");

  const draft = denying(policy, "make");
  await open("policy?tab=edit");
  await page.locator("#text").fill(draft.replace('"resource": "it"', '"resource": "missing"'));
  await page.locator("#draft:has(h2 .bad) [data-line]").first().click();
  assert.match(await page.locator("#text").evaluate((area) => area.value.slice(area.selectionStart, area.selectionEnd)), /missing/);
  await page.locator("#text").fill(draft);
  await sees(page, "#draft", "newly stopped");
  await page.locator("#backtest").click();
  await sees(page, "#draft li", /make deploy.*without the draft: passed/);
  await page.locator("#save").click();
  await sees(page, "#draft", "Saving voids 1 approval");
  await page.locator("#confirm").click();
  await sees(page, "#draft", "Saved.");

  assert.equal(fs.readFileSync(policy, "utf8"), draft);
  assert.match(hook("make deploy"), /not-that/);
  assert.match(hook(HELD), DENIED);
});

test("a draft outlives a change of screen, and is not saved over a changed file", async (t) => {
  const { open, page, policy, unlock } = await start(t, browser);
  const [draft, theirs] = [denying(policy, "make"), denying(policy, "just")];
  await unlock();
  await open("policy?tab=edit");
  await page.locator("#text").fill(draft);
  await page.getByRole("link", { name: "Rules" }).click();
  await sees(page, "table", "guard-files");
  fs.writeFileSync(policy, theirs);
  await page.getByRole("link", { name: "Edit and test" }).click();
  assert.equal(await page.locator("#text").inputValue(), draft);
  await page.locator("#save").click();
  await sees(page, "#draft", "the file has changed");
  await sees(page, "#draft .diff .removed", "just");
  assert.equal(fs.readFileSync(policy, "utf8"), theirs);
  await page.locator("#confirm").click();
  await sees(page, "#draft", "Saved.");
  assert.equal(fs.readFileSync(policy, "utf8"), draft);
});

test("new decisions appear without a reload, and under a filter", async (t) => {
  const { hook, open, page } = await start(t, browser);
  await open("activity");
  hook("git log");
  await sees(page, ".records", "$ git log");
  await sees(page, ".legend li", /Passed\s*1\s*100%/);

  await open("audit");
  await page.getByLabel("Search").fill("terraform");
  await sees(page, "#records", "No record to show");
  hook("git diff");
  hook("terraform destroy");
  await sees(page, "#records", "$ terraform");
  assert.equal(await page.locator("#records tbody tr").count(), 1);
  await sees(page, "#chain", "Verified");
});

test("the playground shows a rewrite as a diff, and a detector's example", async (t) => {
  const { open, page } = await start(t, browser);
  const secret = `ghp_${"a1B2c3".repeat(6)}`;
  await open("playground");
  await page.locator("#command").fill("env");
  await page.locator("#result").fill(`TOKEN=${secret}`);
  await sees(page, ".diff .removed", secret);
  assert.match(await page.locator(".diff .added").innerText(), /TOKEN=\[masked/);

  await open("detectors?q=fetch-and-execute");
  await page.locator("#catalogue a").first().click();
  await sees(page, "#judged header .pill", "Fires");
});

test("markup in a call stays text on every screen that shows it", async (t) => {
  const { hook, open, page, policy, unlock } = await start(t, browser);
  const markup = "<img src=x onerror=alert(1) class=planted>";
  const staysText = async (selector) => {
    await sees(page, selector, markup);
    assert.equal(await page.locator(".planted").count(), 0);
  };
  hook(`${HELD} # "></textarea></pre>${markup}`);
  hook({ file_path: `${markup}.txt` }, "Read");
  await unlock();
  await staysText(".records");
  await open("reviews");
  await staysText(".review pre");
  await page.getByLabel("Reason").fill(markup);
  await page.getByRole("button", { name: "Reject" }).click();
  await staysText(".review .actions");
  await open("audit");
  await staysText("#records");
  await page.locator("#record-1").click();
  await staysText("#drawer pre");
  await page.getByRole("link", { name: "Open in the playground" }).click();
  await staysText("#playground pre");
  await staysText("#calls");
  await open("playground");
  await page.locator("#command").fill(`touch '${markup}'`);
  await staysText("#judged");
  await open("detectors");
  await page.locator("#sweep").click();
  await staysText("#swept");
  await open("policy?tab=edit");
  await page.locator("#text").fill(denying(policy, "git"));
  await page.locator("#backtest").click();
  await staysText("#draft");
  await open(`audit?q=${encodeURIComponent(`">${markup}`)}`);
  assert.equal(await page.getByLabel("Search").inputValue(), `">${markup}`);
  assert.equal(await page.locator(".planted").count(), 0);
});

test("every screen fits a phone, and asks nothing of another origin", async (t) => {
  const { hook, open, origin, page, requests, run, unlock } = await start(t, browser);
  run("init");
  hook(HELD);
  await page.setViewportSize({ width: 390, height: 800 });
  await unlock();
  for (const screen of SCREENS) {
    await open(screen);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 390, screen);
    assert.ok(requests.includes(`${origin}/api/view/${screen}?`), screen);
  }
  assert.deepEqual(new Set(requests.map((url) => new URL(url).origin)), new Set([origin]));
});
