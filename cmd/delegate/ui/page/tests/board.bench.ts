import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as pause } from "node:timers/promises";
import type { Browser, Page } from "@playwright/test";
import { expect, test, type World } from "./world";

const runs = 10_000;

const median = (samples: number[]) => samples.sort((a, b) => a - b)[samples.length >> 1] ?? NaN;

function report(measure: string, figure: number, target: number, unit: string) {
  const shown = figure.toFixed(unit === " ms" ? 0 : 2);
  console.log(`| ${measure} | ${shown}${unit} | < ${target}${unit} | ${figure < target ? "yes" : "NO"} |`);
  expect.soft(figure, measure).toBeLessThan(target);
}

async function startRun(world: World, task: string) {
  return (JSON.parse(await world.delegate("start", "-H", "codex", "--json", "-t", task)) as { run_id: string }).run_id;
}

/** Copies real runs back through time, one in ten of them a failure. */
async function fill(world: World, secondsApart: number) {
  const models = [];
  for (const task of ["Tidy up\nfake: fail it broke", "Tidy up"]) {
    const id = await startRun(world, task);
    await world.delegate("wait", id).catch(() => undefined);
    const files = ["meta.json", "journal.jsonl", "result.json"].map((name) => ({ name, text: world.read(`../runs/${id}/${name}`) }));
    models.push({ id, files });
  }
  for (let i = models.length; i < runs; i++) {
    const at = new Date(Date.now() - i * secondsApart * 1000).toISOString();
    const id = `codex-${at.replace(/\D/g, "").slice(0, 14)}-${i.toString(16).padStart(6, "0")}`;
    const model = models[Math.min(1, i % 10)];
    for (const { name, text } of model?.files ?? []) {
      world.write(`../runs/${id}/${name}`, text.replaceAll(model?.id ?? "", id).replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, at));
    }
  }
  await world.run("sync", []);
  // What has only just changed is read every time.
  await pause(2000);
}

/** When the page first paints a row that holds the text, by the clock that files are timed with. */
function painted(page: Page, group: string, text: string) {
  return page.evaluate(
    ([group = "", text = ""]) =>
      new Promise<number>((done) => {
        const check = () => {
          if (document.querySelector(`section[aria-label="${group}"]`)?.textContent.includes(text)) {
            observer.disconnect();
            requestAnimationFrame(() => setTimeout(() => done(Date.now())));
          }
        };
        const observer = new MutationObserver(check);
        observer.observe(document, { subtree: true, childList: true, characterData: true });
        check();
      }),
    [group, text],
  );
}

/** The share of a core that the server and all of the browser use in a minute, in which everything is read once. */
async function idleShare(browser: Browser, world: World) {
  const session = await browser.newBrowserCDPSession();
  const used = async () => {
    const { processInfo } = await session.send("SystemInfo.getProcessInfo");
    const tasks = `/proc/${world.server?.pid ?? 0}/task`;
    const threads = readdirSync(tasks).map((task) => parseInt(readFileSync(join(tasks, task, "schedstat"), "utf8")) / 1e9);
    return [...processInfo.map((each) => each.cpuTime), ...threads].reduce((a, b) => a + b);
  };
  await pause(10_000);
  const before = await used();
  await pause(60_000);
  return (100 * ((await used()) - before)) / 60;
}

for (const { over, secondsApart } of [{ over: "a week", secondsApart: 60 }, { over: "one day", secondsApart: 8 }]) {
  test(`the board beside 10,000 runs of ${over}`, async ({ page, world, browser }) => {
    test.setTimeout(600_000);
    await fill(world, secondsApart);
    const cold = [];
    for (let round = 0; round < 5; round++) {
      await page.goto("about:blank");
      await world.stopServer();
      const began = Date.now();
      await world.open(page);
      cold.push((await painted(page, "Needs you", "Tidy up")) - began);
    }
    report(`From starting \`ui\` to a usable board, beside 10,000 runs of ${over}`, median(cold), 1000, " ms");

    await page.getByLabel("Filter").fill("Change");
    const delays = [];
    for (let round = 0; round < 7; round++) {
      const id = await startRun(world, `Change ${round}\nfake: await ${world.root}/go${round}\nfake: fail it broke`);
      await painted(page, "Under way", `Change ${round}`);
      await pause(1000);
      const shown = painted(page, "Needs you", `Change ${round}`);
      world.write(`../go${round}`, "");
      delays.push((await shown) - statSync(join(world.root, "runs", id, "result.json")).mtimeMs);
    }
    report("From a run's result to its row on screen", median(delays), 300, " ms");

    if (over === "one day") {
      await page.getByLabel("Filter").fill("");
      await page.getByLabel("Filter").blur();
      await startRun(world, "Think\nfake: hang");
      await painted(page, "Under way", "Think");
      report("An idle board with one quiet run, browser and server together", await idleShare(browser, world), 1, "% of a core");
    }
  });
}
