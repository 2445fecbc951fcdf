// With PLAYGROUND_PICTURE=../../docs/playground.png, this also takes the manual's picture.

import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { open, result, run } from "./browser.js";
import { installed } from "./harness.js";

/** @typedef {import("playwright-core").Page} Page */

/**
 * Presses Tab until a control has the focus, and then Enter.
 * @param {Page} page
 * @param {string} text
 */
async function tabTo(page, text) {
  for (let presses = 0; (await page.evaluate(() => document.activeElement?.textContent)) !== text; presses++) {
    assert.ok(presses < 40, `Tab never reaches ${text}`);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
}

test("a fan-out shows its answer, its parallel calls and what it saved", async (t) => {
  const page = await open(t, { lesson: 2 });
  await run(page);
  await page.getByRole("button", { name: "Next: Fan out" }).click();
  assert.deepEqual((await run(page)).trim().split("\n").map((line) => JSON.parse(line).pr), [7, 12, 14, 21, 24, 28]);
  if (process.env.PLAYGROUND_PICTURE) await page.screenshot({ path: process.env.PLAYGROUND_PICTURE });

  const bars = await page.locator("#calls .bar").evaluateAll((all) => all.map((bar) => bar.getBoundingClientRect().toJSON()));
  assert.equal(bars.length, 31);
  assert.ok(bars[1].left >= bars[0].right - 3, "the checks wait for the list");
  assert.ok(bars.slice(2).some((bar, i) => bar.left < bars[i + 1].right - 1), "the checks overlap");
  assert.match(await page.locator(".measure", { hasText: "Model turns" }).innerText(), /31\s+With toolpipe:\s+1$/);
  assert.match(await page.innerText(".headline"), /^9\d% less/);

  await page.locator("#calls summary").first().click();
  await page.locator("#calls dl", { hasText: '"branch": "search/change-1"' }).waitFor();
  assert.match(await page.innerText("#calls dl"), /A read, allowed by the policy[^]*\{"state":"open"\}/);

  await run(page, "github.list_issues | each -P 2 crm.get_customer '{id: .customerId}' | wc -l");
  assert.match(await page.innerText("#call-count"), /^10 calls .* up to 2 at once$/);
  assert.match(await page.locator(".measure", { hasText: "Model turns" }).innerText(), /10\s+With toolpipe:\s+1$/);
});

test("the keyboard alone runs, approves, refuses, searches and opens", async (t) => {
  const page = await open(t);
  await tabTo(page, "5Approve");
  await page.keyboard.press("Control+Enter");
  await page.locator(".approval:focus", { hasText: '"channel": "releases"' }).waitFor();
  await page.keyboard.press("Enter"); // allows nothing
  await tabTo(page, "Refuse");
  await page.locator(".approval:focus", { hasText: '"channel": "support"' }).waitFor();
  await tabTo(page, "Allow");
  assert.match(await result(page), /^posted to #support: 4 errors today\n[^]*refused by the person/);
  assert.deepEqual((await page.locator("#calls .value").allInnerTexts()).slice(1), ["not sent", "approved"]);

  await tabTo(page, (await page.textContent("#calls summary")) ?? "");
  await page.keyboard.press("End");
  await page.keyboard.press("Enter");
  await page.getByText("A write, approved by you").waitFor();

  await page.keyboard.press("/");
  await page.keyboard.type("failing checks");
  await page.locator("#tools button:first-child", { hasText: "github.get_checks" }).waitFor();
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  await page.getByRole("dialog").getByText("--prNumber INT").waitFor();
  await tabTo(page, "Add to the script");
  await page.keyboard.type("--help");
  assert.match(await page.inputValue("#script"), /\ngithub\.get_checks --help$/);
  assert.equal(await page.locator("#painted > div").last().textContent(), "github.get_checks --help");
});

test("Stop ends a run, a dry run sends no write, and edits outlast a reload", async (t) => {
  const page = await open(t);
  await page.fill("#script", "github.delete_issue --number 101");
  await page.click("#run");
  await page.locator(".approval").waitFor();
  await page.getByRole("button", { name: "Stop" }).click();
  assert.match(await result(page), /cancelled/);
  assert.equal(await page.locator(".approval").count(), 0);
  assert.doesNotMatch(await page.innerText(".headline"), /less/);

  await page.reload();
  await page.getByRole("button", { name: "Reset" }).waitFor();
  await page.getByLabel("Dry run").check();
  assert.match(await run(page), /not sent:\ngithub\.delete_issue \{"number":101\}/);
  assert.match(await run(page, "github.get_issue --number 101 | jq .number"), /^101\n/);
});

test("markup from a script, a tool or a file stays text", async (t) => {
  const page = await open(t);
  const markup = "<img class=planted src=x><b class=planted>bold";
  await page.fill("#script", `m='${markup}'; echo "$m" | tee "$m"; chat.post_message --channel alerts --text "$m"; chat.list_messages --channel "$m"`);
  await page.click("#run");
  await page.locator(".approval", { hasText: markup }).getByRole("button", { name: "Allow", exact: true }).click();
  assert.ok((await result(page)).startsWith(`${markup}\n`));
  for (const call of await page.locator("#calls summary").all()) await call.click();
  await page.locator("#calls pre", { hasText: `there is no channel ${markup}` }).waitFor();
  await page.locator("#calls pre", { hasText: '"from": "agent"' }).waitFor();
  await page.locator("#files button", { hasText: markup }).click();
  await page.locator("#viewer-text", { hasText: markup }).waitFor();
  assert.equal(await page.locator(".planted").count(), 0);
});

test("it follows light and dark, and fits a phone", async (t) => {
  const page = await open(t, { lesson: 4 });
  const isDark = () => page.evaluate(() => parseInt(getComputedStyle(document.body).backgroundColor.slice("rgb(".length)) < 128);
  assert.equal(await isDark(), false);
  await page.emulateMedia({ colorScheme: "dark" });
  assert.equal(await isDark(), true);
  await page.getByRole("button", { name: "Switch between light and dark" }).click();
  assert.equal(await isDark(), false);

  await run(page);
  await page.locator("#calls summary").first().click();
  for (const width of [320, 700, 1000, 1280]) {
    await page.setViewportSize({ width, height: 700 });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width);
  }
});

test("with a config it has those servers, and no lessons", async (t) => {
  // The server is slow to start, so the page has to look again.
  const real = { command: "sh", args: ["-c", 'sleep 2; exec "$0"', installed("mcp-server-everything")] };
  const page = await open(t, { config: () => ({ mcpServers: { real } }) });
  assert.equal(await page.locator("#lessons button").count(), 0);
  assert.deepEqual((await page.locator("#tools button").allInnerTexts()).filter((name) => !name.startsWith("real.")), []);
  assert.match(await run(page, `real.echo --message hi; show "$(real.get-tiny-image | grep '^/calls/')"`), /Echo: hi/);
  assert.ok(await page.locator("#images img").evaluate((/** @type {HTMLImageElement} */ image) => image.decode().then(() => image.naturalWidth > 0)));
});

test("the lessons on files join a CSV file, and change only the demo's own copy of a project", async (t) => {
  const page = await open(t, { lesson: 7, flags: ["--demo"] });
  assert.match(await run(page), /Sample Games +3330\nSample Bakery +2130/);
  assert.ok(await page.locator("#changes").isHidden());

  await page.getByRole("button", { name: "Next: Edit" }).click();
  await run(page);
  await page.locator("#change-count", { hasText: "2 files" }).waitFor();
  assert.deepEqual(await page.locator("#patch pre :is(.good, .bad)").allTextContents(),
    ["+- Exports keep their last row.", "-    for invoice in invoices[:-1]:", "+    for invoice in invoices:"]);
  await page.getByRole("button", { name: "Apply" }).click();
  const [, copy] = (await page.locator("#changes-outcome:visible").innerText()).match(/applied 2 changes to (\S*toolpipe-demo-\d+)/) ?? [];
  assert.match(readFileSync(`${copy}/shop/billing/export.py`, "utf8"), /in invoices:/);
});

test("changes that wait under another lesson say where they come from", async (t) => {
  const page = await open(t, { lesson: 8, flags: ["--demo"] });
  const origin = page.locator("#changes").getByText("lesson 8, Edit");
  await run(page);
  await page.locator("#change-count", { hasText: "2 files" }).waitFor();
  await page.locator("#lessons").getByRole("button", { name: "Filter" }).click();
  assert.ok(await origin.isVisible());

  await page.getByRole("button", { name: "Apply" }).click();
  await page.locator("#changes-outcome:visible").waitFor();
  assert.ok(await origin.isHidden());
});

test("a stored workspace gets no demo files, which would make it another workspace", async (t) => {
  const page = await open(t, { flags: ["--demo", "--workspace", "notes"] });
  assert.equal(await page.locator("#lessons .step").count(), 6);
  assert.match(await run(page, "ls /demo"), /No such file/);
});

test("changes to an overlay show as a diff, and are applied or discarded", async (t) => {
  let file = "";
  const page = await open(t, { config(home) {
    mkdirSync(`${home}/app`);
    writeFileSync((file = `${home}/app/list.txt`), "one\ntwo\nthree\nfour\n");
    return { mounts: [`${home}/app:/app:overlay`], workdir: "/app" };
  } });
  const outcome = page.locator("#changes-outcome");
  const apply = page.getByRole("button", { name: "Apply" });
  await page.locator("#change-count", { hasText: "none" }).waitFor();
  assert.ok(await apply.isDisabled());

  await run(page, "sed -i 's/one/<b>1/' list.txt; echo new > 'new file.txt'");
  await page.locator("#change-count", { hasText: "2 files" }).waitFor();
  assert.ok(await page.locator("#changes-origin").isHidden());
  assert.deepEqual(await page.locator("#patch .name").allTextContents(), ["list.txt", "new file.txt"]);
  assert.deepEqual(await page.locator("#patch pre :is(.good, .bad)").allTextContents(), ["-one", "+<b>1", "+new"]);
  if (process.env.CHANGES_PICTURE) await page.screenshot({ path: process.env.CHANGES_PICTURE });

  writeFileSync(file, "uno\ntwo\nthree\nfour\n");
  await apply.click();
  await outcome.filter({ hasText: /nothing was applied[^]*list.txt/ }).waitFor();
  writeFileSync(file, "one\ntwo\nthree\n4\n");
  await apply.click();
  await outcome.filter({ hasText: "applied 2 changes" }).waitFor();
  assert.equal(readFileSync(file, "utf8"), "<b>1\ntwo\nthree\n4\n");

  await run(page, "rm list.txt");
  await page.locator("#change-count", { hasText: "1 file" }).waitFor();
  page.once("dialog", (dialog) => dialog.accept());
  await page.getByRole("button", { name: "Discard" }).click();
  await outcome.filter({ hasText: "discarded 1 change" }).waitFor();
  await page.locator("#change-count", { hasText: "none" }).waitFor();
  assert.equal(readFileSync(file, "utf8"), "<b>1\ntwo\nthree\n4\n");
});
