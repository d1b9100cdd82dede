// What the reader is doing outlives an update, a failure and a change of screen.

import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, before, test } from "node:test";

import { DENIED, HELD, launch, sees, start } from "./scratch.js";

let browser;
before(async () => (browser = await launch()));
after(() => browser.close());

const focused = (page) => page.evaluate(() => document.activeElement.id);
const ids = (page) => page.locator("#reviews .review").evaluateAll((cards) => cards.map((card) => card.id));

for (const width of [1280, 390]) {
  test(`a click lands on the card that it was aimed at, ${width} wide`, async (t) => {
    const { hook, open, page, run, unlock } = await start(t, browser);
    ["terraform destroy", "npm publish", HELD].forEach((command) => hook(command));
    await page.setViewportSize({ width, height: 1600 });
    await unlock();
    await open("reviews");
    const [first, second] = await ids(page);
    const place = () => page.locator(`#approve-${second} button`).boundingBox();
    const aimed = await place();
    run(`reviews approve ${first}`);
    hook("cargo publish");
    await sees(page, `#${first} .pill`, "approved");
    await sees(page, ".review pre", "cargo publish");
    assert.deepEqual(await place(), aimed);

    await page.mouse.click(aimed.x + 5, aimed.y + 5);
    await sees(page, `#${second} .pill`, "approved");
    await page.mouse.click(aimed.x + 5, aimed.y + 5);
    assert.equal(await focused(page), second);
    assert.doesNotMatch(hook("npm publish"), DENIED);
    assert.match(hook(HELD), DENIED);
  });
}

test("a caret and a selection stay while the list goes on updating", async (t) => {
  const { hook, open, page, unlock } = await start(t, browser);
  hook(HELD);
  await unlock();
  await open("reviews");
  await page.getByLabel("Reason").fill("not today");
  await page.keyboard.press("Home");
  hook("terraform destroy");
  await sees(page, ".review pre", "terraform");
  await page.keyboard.type("No, ");
  assert.equal(await page.getByLabel("Reason").first().inputValue(), "No, not today");

  await page.locator(".review pre").first().selectText();
  hook("npm publish");
  await sees(page, ".review pre", "npm publish");
  assert.equal(await page.evaluate(() => getSelection().toString().trim()), HELD);
});

test("a bar leads to its own records, a record closes with Esc, and Back returns to the place", async (t) => {
  const { hook, open, page, unlock } = await start(t, browser);
  for (let nth = 0; nth < 60; nth++) hook("git log");
  hook("cat ~/.aws/credentials");
  await unlock();
  await open("activity?window=7d");
  assert.match(await page.locator(".timeline a title").last().textContent(), /^From .*\d\d:\d\d.*1 denied/);
  await page.locator(".timeline a").last().click();
  await sees(page, "#newest h2", "in this bar");
  await page.locator(".legend a", { hasText: "Denied" }).click();
  await sees(page, "#records", "credentials");
  assert.equal(await page.locator("#records tbody tr").count(), 1);
  assert.match(await page.getByLabel("From").inputValue(), /^\d{4}-/);
  await page.getByLabel("Until").fill("2001-01-01T00:00");
  await sees(page, "#records", "No record to show");

  await page.getByRole("link", { name: "Clear" }).click();
  await page.locator("#record-40").click();
  await sees(page, "#drawer:focus h2", "Record 40");
  await page.keyboard.press("Escape");
  await page.locator("#record-40:focus").waitFor();
  assert.equal(await page.locator("#drawer").count(), 0);

  await page.locator("#older").scrollIntoViewIfNeeded();
  const bottom = await page.evaluate(() => scrollY);
  assert.ok(bottom > 0);
  await page.locator("#older").click();
  await page.locator("#record-1").waitFor();
  assert.equal(await page.evaluate(() => scrollY), 0);
  await page.goBack();
  await page.locator("#record-40").waitFor();
  assert.equal(await page.evaluate(() => scrollY), bottom);
});

test("an error replaces a live screen, and goes when its cause does", async (t) => {
  const { home, hook, open, page } = await start(t, browser);
  hook(HELD);
  const queue = path.join(home, ".interlock/reviews.db");
  const whole = fs.readFileSync(queue);
  await open("reviews");
  fs.writeFileSync(queue, "cut short, and no database");
  await sees(page, "main .notice.bad", "is damaged");
  assert.equal(await page.locator(".review").count(), 0);
  fs.writeFileSync(queue, whole);
  await sees(page, ".review", "pending");
});

test("with the console down, Re-lock still locks, and the page catches up with its address", async (t) => {
  const { hook, kill, open, page, restart, unlock } = await start(t, browser);
  hook(HELD);
  await unlock();
  await open("reviews");
  await sees(page, ".review pre", HELD);
  await kill();
  await page.getByRole("button", { name: "Re-lock" }).click();
  assert.ok(!(await page.content()).includes(HELD));
  assert.equal(await page.evaluate(() => sessionStorage.getItem("token")), null);
  await page.keyboard.press("7");
  await page.locator("#offline").waitFor();
  await restart();
  await sees(page, "h1", "Detectors");
});

test("the playground keeps what was typed, but not another detector's parameters", async (t) => {
  const { link, open, page } = await start(t, browser);
  await open("playground");
  await page.getByLabel("Tool", { exact: true }).fill("Read");
  await page.locator("#command").fill('{"file_path": "notes.md"}');
  await page.locator("#lock").click();
  await page.getByLabel("Link or code").fill(link);
  await page.locator("#unlock .primary").click();
  await sees(page, "main", "No real calls yet");
  await page.getByRole("link", { name: "Ops" }).click();
  await sees(page, "h1", "Ops");
  await page.goBack();
  await sees(page, "#judged", "read repo://notes.md");

  await page.locator("#field-detector").selectOption("call-rate");
  await page.locator("#settings").fill('{"max_calls": 1}');
  await page.locator("#field-detector").selectOption("discard-files");
  assert.equal(await page.locator("#settings").inputValue(), "");
});

test("on a narrow page the answer to Save comes into view", async (t) => {
  const { open, page, unlock } = await start(t, browser);
  await page.setViewportSize({ width: 900, height: 600 });
  await unlock();
  await open("policy?tab=edit");
  await page.locator("#save").click();
  await sees(page, "#draft", "Saving voids");
  assert.ok((await page.locator("#draft .notice").boundingBox()).y < 600);
});

test("refused notifications are reported, and doctor can be asked again", async (t) => {
  const { open, page } = await start(t, browser);
  await open("ops");
  await page.locator("#alerts").click();
  await sees(page, "#toast", "refused notifications");
  await sees(page, "#doctor", "Checked at");
  await page.locator("#check-again").click();
  await sees(page, "#doctor", "Sending probes");
  await sees(page, "#doctor", "Checked at");
});

test("a removed file is restored from its checkpoint", async (t) => {
  const { cwd, hook, open, page, unlock } = await start(t, browser);
  const notes = path.join(cwd, "notes.md");
  fs.writeFileSync(notes, "an idea\n");
  hook("make clean");
  fs.rmSync(notes);
  await unlock();
  await open("checkpoints");
  await page.locator("#steps a").first().click();
  await sees(page, "#drawer .diff .added", "an idea");
  await page.locator("#restore-all").click();
  await sees(page, "#drawer", /Restored 1 file[^]*nothing to put back/);
  assert.equal(fs.readFileSync(notes, "utf8"), "an idea\n");
});
