import { OPERATIONS } from "@statekeel/schemas";
import axe from "axe-core";
import { type Browser, chromium, type Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { ensure, onPath } from "../servers/programs.ts";

/** Without these, Chromium calls home. */
const QUIET = [
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];

export function launchBrowser(): Promise<Browser> {
  const found =
    process.env.CHROMIUM ?? ["chromium", "google-chrome", "chromium-browser"].flatMap((name) => onPath(name))[0];
  return chromium.launch({ executablePath: found ?? ensure({ name: "chromium", apt: "chromium" }), args: QUIET });
}

/** A tab on the console. The test fails if it meets a script error, breaks the security policy, asks another origin or writes. */
export async function openConsole(browser: Browser, url: string, options = {}): Promise<Page> {
  const context = await browser.newContext({ baseURL: `${url}/console`, ...options });
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", ({ message }) => faults.push(message));
  page.on(
    "console",
    (message) => /Content Security Policy|Trusted/i.test(message.text()) && faults.push(message.text()),
  );
  page.on("request", (request) => {
    const operation = OPERATIONS[request.url().split("/v1/")[1]];
    if (!request.url().startsWith(`${url}/`) || (operation && operation.right !== "read"))
      faults.push(request.url());
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto("");
  return page;
}

/** What keeps someone from using the page as it is now. */
export async function accessibilityFaults(page: Page): Promise<string[]> {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => globalThis.axe.run({ preload: false }));
  const overflows = await page.evaluate(() => document.documentElement.scrollWidth > innerWidth);
  return [
    ...violations.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)}`),
    ...(overflows ? ["the page scrolls sideways"] : []),
  ];
}
