// What the playground does when the person, or the network, does the unplanned.

import assert from "node:assert/strict";
import { test } from "node:test";
import { begin, open, result, run } from "./browser.js";
import { installed } from "./harness.js";

/** @typedef {import("playwright-core").Page} Page */

/** @type {(page: Page, name: string) => Promise<void>} */
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();

/** @type {(page: Page, name: string) => Promise<void>} */
const turnTo = (page, name) => page.locator("#lessons").getByRole("button", { name }).click();

test("a search with no match lists nothing", async (t) => {
  const page = await open(t);
  await page.fill("#search", "weather");
  await page.locator("#tool-count", { hasText: " of " }).waitFor();
  assert.equal(await page.innerText("#tools"), "No tool matches.");
});

test("Reset loses no script", async (t) => {
  const page = await open(t);
  await turnTo(page, "Your own");
  const original = await page.inputValue("#script");
  await page.fill("#script", "echo first");
  await press(page, "Reset");
  assert.equal(await page.inputValue("#script"), original);
  await page.fill("#script", "echo second");
  await page.reload();
  for (const script of ["echo first", "echo second"]) {
    await press(page, "Undo reset");
    assert.equal(await page.inputValue("#script"), script);
  }
});

test("a run stays with its own lesson", async (t) => {
  const page = await open(t, { lesson: 5 });
  await begin(page);
  await page.locator(".approval").waitFor();
  await turnTo(page, "Filter");
  assert.equal(await page.locator(".approval:visible, #calls summary, #status *").count(), 0);
  assert.match(await page.innerText("#elsewhere"), /Approve.* waits for you/);
  await page.keyboard.press("Control+Enter"); // starts no second run
  await press(page, "Go there");
  await press(page, "Allow");
  await page.locator(".approval", { hasText: "support" }).waitFor();

  await turnTo(page, "Filter");
  await press(page, "Stop");
  await page.locator("#elsewhere").waitFor({ state: "hidden" });
  assert.equal(await page.locator("#result:visible, #calls summary, #status *").count(), 0);
  assert.match(await run(page), /^#9 /);
  await turnTo(page, "Approve");
  assert.match(await result(page), /^posted to #releases/);
});

test("after a reload during a run, the page shows the writes that were made", async (t) => {
  const page = await open(t, { lesson: 5 });
  await begin(page);
  await press(page, "Allow");
  await page.locator(".approval", { hasText: "support" }).waitFor();
  let warnings = 0;
  page.on("dialog", (dialog) => {
    warnings++;
    return dialog.accept();
  });
  await page.reload();
  assert.match(await result(page), /writes already made.*\nchat\.post_message \{"channel":"releases".*\]/);
  assert.deepEqual((await page.locator("#calls .value").allInnerTexts()).slice(1), ["approved", "not sent"]);
  assert.match(await page.innerText("#run-note"), /closed or reloaded/);
  assert.equal(warnings, 1);
});

test("the banner for a failed request goes when the next one works", async (t) => {
  const page = await open(t, { expected: /Failed to load resource|did not answer|too long/ });
  const banner = page.locator("#trouble");
  await page.route("**/api/tools?*", (route) => route.abort(), { times: 1 });
  await page.fill("#search", "checks");
  await banner.waitFor();
  assert.doesNotMatch(await banner.innerText(), /start/i);
  await page.fill("#search", "issues");
  await banner.waitFor({ state: "hidden" });

  await page.route("**/api/runs/*", (route) => route.fulfill({ status: 400, body: "the script is too long" }), { times: 1 });
  await begin(page, "echo again");
  await banner.filter({ hasText: "too long" }).waitFor();
  await page.fill("#search", "post");
  await page.locator("#tools button:first-child", { hasText: "post_message" }).waitFor();
  assert.ok(await banner.isVisible(), "a search does not mend a run");
  assert.equal(await run(page), "again\n");
  assert.ok(await banner.isHidden());
});

test("a call is in the timeline while it is under way", async (t) => {
  const page = await open(t, { config: () => ({ mcpServers: { real: { command: installed("mcp-server-everything") } } }) });
  await begin(page, "real.trigger-long-running-operation --duration 600");
  await page.locator("#calls summary", { hasText: "under way" }).click();
  assert.match(await page.innerText("#calls dl"), /"duration":600/);
  await press(page, "Stop");
  await result(page);
  assert.deepEqual(await page.locator("#calls .value").allInnerTexts(), ["no answer"]);
  await page.locator("#calls dl", { hasText: "stopped" }).waitFor();
  assert.doesNotMatch(await page.innerText("main"), /context cancel/);
});

test("Stop during an approval says that the call was not sent", async (t) => {
  const page = await open(t);
  await begin(page, "github.delete_issue --number 101");
  await page.locator(".approval").waitFor();
  const whileAsked = await page.locator("#calls .value").allInnerTexts();
  await press(page, "Stop");
  await result(page);
  await page.locator("#calls summary").click();
  await page.locator("#calls dl", { hasText: "stopped while it waited" }).waitFor();
  assert.doesNotMatch(await page.innerText("main"), /context cancel|refused/);
  assert.deepEqual(whileAsked, ["waits for you"]);
});

test("a file outside the usual folders is listed", async (t) => {
  const page = await open(t);
  await run(page, "mkdir /out; echo found > /out/report");
  for (const folder of [/^\/$/, /^out$/]) await page.locator("#files summary", { hasText: folder }).click();
  await page.locator("#files button", { hasText: "report" }).click();
  await page.locator("#viewer-text", { hasText: "found" }).waitFor();
  assert.equal(await page.innerText("#viewer-title"), "/out/report");
});

test("a file opens whatever its name", async (t) => {
  const page = await open(t);
  await run(page, String.raw`mkdir $'caf\xe9'; cd caf*; echo one > $'\xff'; echo two > $'\xfe'; echo three > $'a+%41\n#'`);
  await page.locator("#files summary", { hasText: "caf" }).click();
  for (const [i, text] of ["three", "two", "one"].entries()) {
    await page.locator("#files button").nth(i).click();
    await page.locator("#viewer-text", { hasText: text }).waitFor();
    await press(page, "Close");
  }
  assert.deepEqual(await page.locator("#files button .name").allInnerTexts(), ["a+%41\\n#", "\\xfe", "\\xff"]);
});

test("the viewer opens each file at its top", async (t) => {
  const page = await open(t);
  await run(page, "seq 1000 | tee first > second");
  const text = page.locator("#viewer-text");
  await page.locator("#files button", { hasText: "first" }).click();
  await text.waitFor();
  await text.evaluate((element) => element.scrollTo(0, 5000));
  await press(page, "Close");
  await page.locator("#files button", { hasText: "second" }).click();
  await text.waitFor();
  assert.equal(await text.evaluate((element) => element.scrollTop), 0);
});

test("a dry run prints no nulls in the lesson, and explains them in any script", async (t) => {
  const page = await open(t, { lesson: 5 });
  await page.getByLabel("Dry run").check();
  assert.match(await run(page), /^\[dry run: these writes were not sent:\nchat/);
  assert.match(await run(page, "chat.post_message --channel alerts --text hi | jq .ts"), /^null\n/);
  assert.match(await page.innerText("#run-note"), /\{\}.*null/);
});

for (const phone of [false, true]) {
  test(`a long approval keeps its buttons in the window of a ${phone ? "phone" : "desktop"}`, async (t) => {
    const page = await open(t, { phone });
    await begin(page, "github.create_issue --repo shop --title long $(seq -f '--labels l%g' 300)");
    await page.locator(".approval").waitFor();
    const outside = await page.locator(".approval :is(h2, button)").evaluateAll((all) =>
      all.filter((part) => part.getBoundingClientRect().top < 0 || part.getBoundingClientRect().bottom > innerHeight).map((part) => part.textContent));
    assert.deepEqual(outside, []);
    assert.match(await page.innerText(".approval header"), /Scroll to read all/);
  });
}

test("on a phone, rows and buttons are large enough to tap", async (t) => {
  const page = await open(t, { lesson: 4, phone: true });
  await run(page);
  const small = await page.locator(":is(summary, button, label):visible").evaluateAll((all) =>
    all.filter((part) => part.getBoundingClientRect().height < 40).map((part) => part.textContent));
  assert.deepEqual(small, []);
});

test("the address chooses the lesson, and Back goes back", async (t) => {
  const page = await open(t, { lesson: 2 });
  /** @param {string} name */
  const shows = (name) => page.locator("#lessons [aria-current]", { hasText: name }).waitFor();
  await page.goto(page.url().replace("#2", "#4"));
  await shows("Join");
  await turnTo(page, "Approve");
  await page.goBack();
  await shows("Join");
  await page.goto(page.url().replace("#4", "#99"));
  await shows("Discover");
});
