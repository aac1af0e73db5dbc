import type { Page } from "@playwright/test";
import { expect, hide, look, markup, test, type World } from "./world";

const script = (...directives: string[]) => directives.map((directive) => `fake: ${directive}`).join("\n");
const raw = (type: string, block: object) => `raw ${JSON.stringify({ type, message: { content: [block] } })}`;
const message = (text: string) => raw("assistant", { type: "text", text });

async function start(world: World, ...args: string[]) {
  const started = JSON.parse(await world.delegate(...args, "--json")) as { run_id?: string; flow_id?: string };
  return started.run_id ?? started.flow_id ?? "";
}

async function status(world: World, id: string) {
  return JSON.parse(await world.delegate("status", id, "--json")) as { state: string; status: string | null; child_pid: number };
}

async function confirm(page: Page, label: string) {
  await page.getByRole("button", { name: label, exact: true }).click();
  await page.getByRole("dialog").getByRole("button", { name: label, exact: true }).click();
  await expect(page.getByRole("dialog")).toBeHidden();
}

test("the roster, and a run that is followed, steered and cancelled", async ({ page, world }) => {
  await world.open(page, "/live");
  await expect(page.getByText("Nothing is under way")).toBeVisible();
  await expect(page.getByRole("group", { name: "claude" })).toContainText("free");
  await look(page, "empty");

  world.write("../home/.config/delegate/config.yaml", "agents:\n  deep: {harness: claude, model: opus}\nlimits: {deep: 1}\n");
  const limited = `Port the importer\n${script("fail You hit your usage limit. Try again in 2 hours.")}`;
  await expect(world.delegate("run", "-H", "codex", "-t", limited)).rejects.toThrow();
  const task = script(
    raw("assistant", { type: "thinking", thinking: "The total is rounded for each line, so the cents can add up wrongly." }),
    message("I will look at how `total` rounds, and then run the tests."),
    raw("assistant", { type: "tool_use", id: "e", name: "Edit", input: { file_path: `cart/${markup}.go` } }),
    raw("user", { type: "tool_result", tool_use_id: "e", is_error: true, content: "The file does not exist" }),
    "sh echo wrong > total.go; printf 'first of all\\012ok  shop/cart 0.21s'",
    message(markup),
    `stderr warned of ${markup}`,
    `await ${world.root}/more`,
    "flood 400000",
    message("after the flood"),
    `await ${world.root}/last`,
    message("the last word"),
    "hang",
  );
  const id = await start(world, "start", "--agent", "deep", "--space", "-t", `Round the cart's total once ${markup}\n${task}`);
  const queued = await start(world, "start", "--agent", "deep", "--space", "-t", `Speed up the search\n${script("hang")}`);
  await expect(page.getByRole("group", { name: "deep" })).toContainText(/busy.*1 of 1 at work · 1 queued.*Round the cart/);
  await expect(page.getByRole("group", { name: "codex" })).toContainText(/At its usage limit until .*\d:\d\d/);
  expect(await world.delegate("doctor")).toMatch(new RegExp(`codex: limited; .*\n +deep: busy\n[^]*${queued} \\(queued\\)`));
  await look(page, "overview");

  await page.getByRole("link", { name: /Speed up the search/ }).first().click();
  await confirm(page, "Cancel run");
  expect((await status(world, queued)).status).toBe("abandoned");
  await page.goBack();
  await expect(page.getByRole("region", { name: "Lately ended" })).toContainText("Speed up the search");
  await page.keyboard.press("j");
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL(new RegExp(id));
  const log = page.getByRole("region", { name: "Transcript" });
  await expect(log.getByText(markup, { exact: true })).toBeVisible();
  await expect(log.getByText(/^first of all/)).toBeHidden();
  await log.getByText("ok shop/cart 0.21s", { exact: true }).click();
  await expect(log.getByText(/^first of all/)).toBeVisible();
  await look(page, "run");
  await page.keyboard.press("t");
  await page.reload();
  await expect(page.getByRole("region", { name: "Stderr" })).toContainText(`warned of ${markup}`);
  await page.getByRole("button", { name: "Transcript" }).click();

  const brisk = page.waitForRequest((request) => request.postData()?.includes(`"brisk":true`) === true);
  world.write("../more", "");
  await brisk;
  await expect(log.getByText("after the flood")).toBeInViewport();
  await log.press("Home");
  world.write("../last", "");
  await expect(page.locator(".live-activity")).toHaveText("the last word");
  await expect(log.getByText("I will look at how")).toBeInViewport();
  await page.getByRole("button", { name: "To the end" }).click();
  await expect(log.getByText("the last word")).toBeInViewport();

  await page.keyboard.press("s");
  await page.getByLabel("Message").fill(`Round half to even instead\n${script("sh test ! -e total.go && echo right > even.go")}`);
  await page.getByLabel("Rewind").check();
  await look(page, "steer");
  let steers = 0;
  page.on("request", (request) => (steers += Number(request.url().endsWith("/steer"))));
  await page.getByRole("button", { name: "Rewind and send" }).dblclick();
  await expect(page).not.toHaveURL(new RegExp(id));
  await expect(page.getByRole("link", { name: "Review" })).toBeVisible();
  expect(steers).toBe(1);
  const next = new URL(page.url()).pathname.replace("/live/", "");
  await expect(page.getByRole("link", { name: "Review" })).toHaveAttribute("href", `/review/${next}`);
  expect(await world.delegate("diff", next, "--cumulative", "--stat")).toMatch(/^(?![^]*total\.go)[^]*even\.go/);

  // A message for a run that another has followed meanwhile is refused, and kept.
  await page.getByRole("button", { name: "Continue" }).click();
  await page.getByLabel("Message").fill("Too late");
  await world.delegate("steer", next, "Add a test");
  await page.keyboard.press("Control+Enter");
  await expect(page.getByRole("alert")).toContainText("has gone on in a later run");
  await expect(page.getByLabel("Message")).toHaveValue("Too late");

  // A failure is still told if its dialog has been closed.
  await page.route("**/api/steer", async (route) => {
    await page.getByRole("button", { name: "Close" }).click();
    await route.continue();
  });
  await page.keyboard.press("Control+Enter");
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(page.getByRole("alert")).toContainText(/What you began has failed.*has gone on in a later run/);
  await look(page, "missed");
  await page.unrouteAll();
  await world.open(page, `/live/${id.slice(-6)}`);
  await expect(page.getByText("This work has gone on as")).toBeVisible();
  await world.open(page, "/live/abcdef");
  await expect(page.getByRole("alert")).toContainText("unknown run or flow");
});

test("a flow is answered, retried, cancelled and resumed from its graph", async ({ page, world }) => {
  const task = (needs: string[], ...directives: string[]) => ({ harness: "claude", needs, prompt: script(...directives) });
  const tasks = {
    schema: task([], "sh echo table > schema.sql"),
    api: task(["schema"], message("The handler needs the database to be up."), `sh test -e ${world.root}/mended`, "sh echo api > api.go"),
    client: task(["schema"], `sh delegate ask --question 'Which currency? ${markup.replaceAll("'", "")}' > currency.txt`),
    docs: task(["schema"], `await ${world.root}/written`),
    site: task(["client", "docs"], "say Built"),
    release: { ...task(["api", "schema"], "say Released"), gate: { question: "Ship it?", options: ["ship", "hold"] } },
  };
  world.write("../plan.json", JSON.stringify({ objective: `Take payments ${markup}`, verify: ["test -e api.go"], tasks }));
  const id = await start(world, "flow", "start", "../plan.json", "--live");
  await world.open(page, `/live/${id}`);
  const node = (name: string) => page.locator(`[data-task="${name}"]`);
  await expect(node("api")).toContainText("failed");
  await expect(node("client")).toContainText("asks");
  await node("schema").click();
  await page.keyboard.press("ArrowRight");
  await expect(node("schema")).toHaveAttribute("aria-pressed", "false");
  await page.goBack();
  await expect(node("schema")).toHaveAttribute("aria-pressed", "true");
  await node("api").click();
  await expect(page.getByRole("region", { name: "Transcript" })).toContainText("needs the database");
  await look(page, "flow");

  await page.getByLabel("Answer").fill("euros");
  await page.keyboard.press("Enter");
  await expect(node("client")).toContainText("done");
  world.write("../mended", "");
  await confirm(page, "Retry");
  await expect(node("api")).toContainText("done");
  await page.getByRole("button", { name: "ship", exact: true }).click();
  await expect(node("release")).toContainText("done");
  await page.getByRole("group", { name: "Attempts" }).getByRole("button").first().click();
  await expect(page.getByRole("region", { name: "Transcript" }).getByLabel("failed")).toBeVisible();

  await confirm(page, "Cancel flow");
  expect((await status(world, id)).status).toBe("abandoned");
  world.write("../written", "");
  await confirm(page, "Resume");
  await expect(node("(verify)")).toContainText("passed");
  await expect(page.getByRole("link", { name: "Review" })).toHaveAttribute("href", `/review/${id}`);
  expect(await world.delegate("diff", id)).toContain('"answer": "euros"');
  await expect(page.getByRole("region", { name: "Transcript" })).not.toContainText("<<<");
  await node("release").click();
  await page.keyboard.press("]");
  await expect(node("(verify)")).toHaveAttribute("aria-pressed", "true");
  await look(page, "flow-done");
});

test("a backlog of 200 items is a list, with a graph of the one that is chosen", async ({ page, world }) => {
  const item = (_: unknown, i: number) => `- Move page ${i + 1} to the new layout\n  ${script(i ? "hang" : "sh echo new > one.css")}`;
  world.write("../backlog.md", Array.from({ length: 200 }, item).join("\n"));
  const id = await start(world, "work", "--backlog", "../backlog.md", "-H", "claude", "--review", "codex", "--no-verify", "--detach");
  await world.open(page, `/live/${id}`);
  const list = page.getByRole("region", { name: "Items" });
  await expect(list.getByRole("group", { name: "States" })).toHaveText(/197 queued.*1 ready.*2 running/);
  expect(await world.delegate("doctor")).toContain("claude: busy; 197 more queued in flows");
  await page.getByRole("link", { name: "Live" }).click();
  await expect(page.getByRole("group", { name: "claude" })).toContainText("2 at work · 197 queued");
  await page.goBack();
  await list.getByRole("button", { name: "Move page 1 to" }).click();
  await expect(page.locator("[data-task]")).toHaveCount(2);
  await expect(page.getByRole("link", { name: "Review" })).toBeVisible();
  await page.keyboard.press("j");
  await page.getByRole("button", { name: "Steer" }).click();
  await page.getByLabel("Message").fill(`Keep the old header\n${script(message("I keep the header."), "hang")}`);
  await page.keyboard.press("Control+Enter");
  await expect(page.getByRole("region", { name: "Transcript" })).toContainText("I keep the header.");
  await look(page, "backlog");
  await page.getByRole("button", { name: "All", exact: true }).click();
  await expect(page.locator("[data-task]")).toHaveCount(400);
  await page.getByLabel("Filter the items").fill("page 177 ");
  await list.getByRole("button", { name: "Move page" }).click();
  await expect(page.locator("[data-task][aria-pressed=true]")).toBeInViewport();
  await look(page, "backlog-all");
  await confirm(page, "Cancel item");
  expect((await status(world, id)).state).toBe("running");
  await expect(list.getByRole("group", { name: "States" })).toContainText("196 queued");
});

test("a run on another host is followed to its result, across a gap in its log", async ({ page, world }) => {
  // The host is this machine, reached by a script.
  world.write("../transport", "exec $2\n");
  Object.assign(world.env, { DELEGATE_SSH: `sh ${world.root}/transport`, DELEGATE_MAX_LOG_BYTES: "5000", DELEGATE_LOG_TAIL_BYTES: "2000" });
  const task = script(message("from afar"), `await ${world.root}/go`, "flood 20000", "sh echo far > far.txt");
  const id = await start(world, "start", "--on", "build", "-H", "claude", "-t", `Build the index\n${task}`);
  await world.open(page, `/live/${id}`);
  const log = page.getByRole("region", { name: "Transcript" });
  await expect(log).toContainText("from afar");
  const dropped = page.waitForEvent("requestfailed", (request) => request.url().endsWith("/log_fetch"));
  await hide(page, true);
  await dropped;
  await hide(page, false);
  world.write("../go", "");
  await expect(log).toContainText("the log reached its cap");
  await expect(page.getByRole("link", { name: "Review" })).toBeVisible();
  await look(page, "remote");
});

test("an old run that was not accepted is no success, and one whose processes die is lost, and recovered", async ({ page, world }) => {
  const old = await start(world, "start", "-H", "claude", "-t", `Tidy up\n${script("noblock")}`);
  await expect(world.delegate("wait", old)).rejects.toThrow();
  const result = `../runs/${old}/result.json`;
  world.write(result, world.read(result).replace(/("(?:started|ended)_at": ?)"[^"]*"/g, `$1"2020-01-02T03:04:05Z"`));
  await world.open(page, "/live");
  await expect(page.getByRole("link", { name: "Tidy up" })).toContainText("unaccepted");

  // Of two tabs that send at once, one is refused.
  const answers = await page.evaluate(async (body) => {
    const request = { method: "POST", body, headers: { "X-Delegate-Key": localStorage.getItem("key") ?? "" } };
    return (await Promise.all([fetch("/api/steer", request), fetch("/api/steer", request)])).map((response) => response.status);
  }, JSON.stringify({ id: old, message: "Go on", rewind: false }));
  expect(answers.toSorted()).toEqual([200, 422]);

  const id = await start(world, "start", "-H", "claude", "-t", script(message("half way"), "hang"));
  await world.open(page, `/live/${id}`);
  await expect(page.getByRole("region", { name: "Transcript" })).toContainText("half way");
  const child = (await status(world, id)).child_pid;
  const supervisor = Number(/"supervisor_started".*?"pid":(\d+)/.exec(world.read(`../runs/${id}/journal.jsonl`))?.[1]);
  process.kill(supervisor, "SIGSTOP");
  process.kill(child, "SIGKILL");
  process.kill(supervisor, "SIGKILL");
  await expect(page.locator(".state")).toHaveText("lost");
  await confirm(page, "Recover");
  expect((await status(world, id)).state).toBe("done");
});
