// Drives the playground in Chromium.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { after } from "node:test";
import { chromium } from "playwright-core";
import { newMachine, start } from "./harness.js";

/** @typedef {import("playwright-core").Page} Page */

const browser = await chromium.launch({ executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim() });
after(() => browser.close());

/**
 * Starts `toolpipe ui` and opens its link. The test fails if the page throws, breaks
 * its content policy, or asks for anything that is not under the link.
 * @param {import("node:test").TestContext} t
 * @param {{lesson?: number, config?: (home: string) => object, flags?: string[], phone?: boolean, expected?: RegExp}} [options]
 *   expected matches the errors that the test brings about itself
 */
export async function open(t, { lesson = 1, config, flags = [], phone = false, expected } = {}) {
  const [link] = await start(t, newMachine(t, config).env, ["ui", ...flags], /http:\/\/127\.0\.0\.1:\S+/);
  const viewport = phone ? { width: 390, height: 740 } : { width: 1440, height: 980 };
  const page = await browser.newPage({ viewport, isMobile: phone, hasTouch: phone, reducedMotion: "reduce" });
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => request.url().startsWith(link) || faults.push(request.url()));
  t.after(() => page.close());
  t.after(() => assert.deepEqual(faults.filter((fault) => !expected?.test(fault)), []));
  await page.goto(`${link}#${lesson}`);
  await page.locator("#tools button").first().waitFor();
  return page;
}

/**
 * Waits for the run to end, and returns what the agent would get.
 * @param {Page} page
 */
export async function result(page) {
  await page.locator("#status", { hasText: "exit" }).waitFor();
  return (await page.textContent("#result")) ?? "";
}

/**
 * @param {Page} page
 * @param {string} [script]
 */
export async function begin(page, script) {
  if (script) await page.getByRole("textbox", { name: "Script" }).fill(script);
  await page.getByRole("button", { name: "Run", exact: true }).click();
}

/**
 * @param {Page} page
 * @param {string} [script]
 */
export async function run(page, script) {
  await begin(page, script);
  return result(page);
}
