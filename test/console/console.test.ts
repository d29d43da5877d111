import { readdirSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { statekeel } from "../servers/statekeel.ts";
import { accessibilityFaults, launchBrowser, openConsole } from "../support/browser.ts";
import { deploy, EMBEDDED, scratch } from "../support/deployment.ts";
import { range } from "../support/http.ts";
import { deployGuarded } from "../support/tokens.ts";

let browser;
beforeAll(async () => {
  browser = await launchBrowser();
});
afterAll(() => browser?.close());

const shows = (page, text: string | RegExp) => page.getByText(text).first().waitFor();
const follow = (page, name: string | RegExp) => page.getByRole("link", { name, exact: true }).first().click();

test("the demo is labelled, every page of it is accessible in both themes and on a phone, and it leaves nothing", async () => {
  const folder = scratch("demo");
  const demo = statekeel(["demo"], { TMPDIR: folder });
  onTestFinished(async () => void (await demo.stop()));
  const [, url] = await demo.says(/(http:\S+)\/console/);
  const views = {
    "": "envelopes-0",
    "state?prefix=support/": "refunds/",
    "state?key=support/refunds/manifest/agent": "last_run",
    tasks: "deployer-0",
    "tasks?task_id=refunds-0": "The chain is sound: 3 records",
    "calls?principal=scout&from=10": "This is a lawful hole",
    "calls?principal=tampered-gateway": "The chain breaks at seq 4",
  };
  for (const options of [
    { colorScheme: "light" },
    { colorScheme: "dark", viewport: { width: 360, height: 700 } },
  ]) {
    const page = await openConsole(browser, url, options);
    await shows(page, "a simulated fleet");
    for (const [view, text] of Object.entries(views)) {
      await page.goto(`#/${view}`);
      await shows(page, text);
      expect([view, await accessibilityFaults(page)]).toEqual([view, []]);
    }
    await page.evaluate(() => document.querySelector("main").append(document.createElement("input")));
    expect(await accessibilityFaults(page)).toEqual([expect.stringMatching(/^label/)]);
  }
  expect([await demo.stop("SIGINT"), readdirSync(folder)]).toEqual([0, []]);
});

test("a key is found by keyboard, shows exact values, follows the feed, and has a diff and a past", async () => {
  const { http } = await deploy(EMBEDDED);
  const page = await openConsole(browser, http.url);
  await shows(page, "No agent has stored anything yet");
  const key = "p/a1/run/?#%<img src=x onerror=alert(1)>";
  const put = (seq, json) => http.call("state.put", `{"key":"${key}","seq":${seq},"state":{"state":${json}}}`);
  await put(1, '{"big":9007199254740993,"one":1.0,"html":"<script>alert(1)</script>"}');
  await shows(page, /Peak \d/);

  for (const name of ["a1", "run/", key.slice(9)]) {
    const link = page.getByRole("table").getByRole("link", { name, exact: true });
    await link.waitFor();
    while (!(await link.evaluate((element) => element === document.activeElement)))
      await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
  }
  for (const text of ["9007199254740993", /^1\.0$/, "<script>alert(1)</script>"]) await shows(page, text);
  expect(await page.locator("main img, main script").count()).toBe(0);

  const between = new Date().toISOString().slice(0, 19).replace(/:00$/, "");
  await sleep(1100);
  await put(2, '{"big":9007199254740995,"one":1.0}');
  await shows(page, "9007199254740995");
  await follow(page, "Compare with seq 1");
  await shows(page, "Changes from seq 1 to seq 2");

  const colleague = await openConsole(browser, http.url);
  await colleague.goto(page.url());
  await colleague.locator("ins").waitFor();
  expect(await colleague.locator("del, ins").allTextContents()).toEqual([
    "9007199254740993",
    "9007199254740995",
    '"<script>alert(1)</script>"',
  ]);
  expect(await accessibilityFaults(colleague)).toEqual([]);
  await colleague.getByLabel("View as of").fill(between);
  await colleague.keyboard.press("Enter");
  await shows(colleague, "Follow the latest");
  await shows(colleague, "9007199254740993");

  await http.ok("state.purge", { prefix: "p" });
  await shows(colleague, "This key has no history");
});

test("a large envelope and a large folder put little on the page, and a credential is never fetched", async () => {
  const { http } = await deploy(EMBEDDED);
  await http.put("p/a1/run/large", 1, { text: "x".repeat(3e6), items: range(300_000).map((n) => ({ n })) });
  await http.put("p/a1/cred/api", 1, "SECRET");
  await http.ok("state.batch", {
    ops: range(1000).map((n) => ({ op: "put", key: `p/a1/many/${n}`, seq: 1, state: { state: 1 } })),
  });
  const page = await openConsole(browser, http.url);
  await page.goto("#/state?key=p/a1/run/large");
  await page.getByText("items").click();
  await shows(page, "Show more of the 300,000");
  expect((await page.content()).length).toBeLessThan(100_000);
  await page.goto("#/state?prefix=p/a1/many/");
  await follow(page, "Next page →");
  await shows(page, "First page");

  const asked = [];
  page.on("request", (request) => asked.push(request.url()));
  await page.goto("#/state?key=p/a1/cred/api");
  await shows(page, "hold credentials");
  expect(asked.join()).not.toContain("state.get");
});

test("it asks for a token, shows only what that may see, and says what to do when things fail", async () => {
  const { store, root, tokens } = await deployGuarded(EMBEDDED);
  const secret = await tokens.create("alice", "read", "--prefix", "p/alice", "--principal", "alice");
  for (const [updated_at, principal] of ["alice", "bob"].entries()) {
    await root.put(`p/${principal}/run/1`, 1);
    await root.ok("tasks.put", {
      task: { task_id: `of-${principal}`, principal, state: "input-required", updated_at },
    });
  }
  await root.ok("tasks.put", { task: { task_id: "done", principal: "alice", state: "completed" } });
  const page = await openConsole(browser, store.http.url);
  const enter = (token) =>
    page
      .getByLabel("Token")
      .fill(token)
      .then(() => page.keyboard.press("Enter"));
  await enter("wrong");
  await shows(page, "does not know that token");
  expect(await accessibilityFaults(page)).toEqual([]);
  await enter(secret);
  await shows(page, "does not reach the whole store");
  await shows(page, /^alice$/);
  expect(await page.content()).not.toContain("bob");
  await follow(page, "input-required 1");
  await page.getByRole("region", { name: "Waiting longest" }).getByText("of-alice").waitFor();
  await shows(page, "1 task");
  expect([await page.content(), page.url()].join()).not.toMatch(/bob|keel_/);

  await store.kill();
  await shows(page, "Reconnecting");
  await follow(page, "State");
  await shows(page, "The store does not answer");
  await store.start();
  await shows(page, /^p\/$/);
  await tokens.run("revoke", "--name", "alice");
  await shows(page, "This store needs a token");
});
