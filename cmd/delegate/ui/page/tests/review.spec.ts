import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "@playwright/test";
import { runScript, setUpCart, workOnCart } from "./cart";
import { expect, look, markup, test } from "./world";

const line = (page: Page, code: string) => page.locator(".diff-line", { hasText: code });
/** What is shown under a line. */
const under = (page: Page, code: string) => line(page, code).locator("+ .diff-widget");
const dialog = (page: Page) => page.getByRole("dialog");
const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const confirm = (page: Page, name: string) => dialog(page).getByRole("button", { name, exact: true });

async function comment(page: Page, code: string, text: string) {
  await line(page, code).locator(".diff-gutter").last().click();
  await page.getByRole("textbox", { name: "Comment" }).fill(text);
  await expect(page.getByText("Saved, and sent only")).toBeVisible();
  await page.keyboard.press("Escape");
}

test("an item is read, commented on, sent back, read again and landed", async ({ page, world }) => {
  await page.setViewportSize({ width: 1360, height: 1200 });
  const findings = [
    { severity: "low", file: "src/cart.js", line: 10, problem: "A coupon worth more than the cart makes `due` negative.", fix: "Cap it." },
    { severity: "low", file: "./src/coupons.js", line: 90, problem: "Nothing tests a coupon that has expired." },
    { severity: "low", problem: `The README does not mention coupons. ${markup}` },
  ];
  await setUpCart(world, findings, "Coupons now come off before tax, by percent or by amount. An expired one takes nothing.");
  const { id, short_id } = await workOnCart(world, "Let a cart take a coupon");
  await world.open(page, `/review/${short_id}`);

  const evidence = page.getByRole("region", { name: "Evidence" });
  await expect(evidence).toContainText("2 of 2 tests passed");
  await expect(evidence).toContainText("Its tests fail on the old code");
  await expect(evidence).toContainText(markup);
  await expect(page.getByRole("navigation", { name: "Files" })).toHaveText(/^Tests.*cart\.test\.js.*Code.*cart\.js.*coupons\.js/);
  await expect(under(page, "const due")).toContainText("makes due negative");
  await expect(line(page, "const due").locator(".token.keyword").last()).toHaveText("const");
  await look(page, "item");
  await evidence.getByRole("button", { name: "Log" }).first().click();
  await expect(dialog(page)).toContainText("takes a coupon off before tax");
  await look(page, "log");
  await page.goBack();

  await page.getByTitle("src/coupons.js").first().click();
  await expect(page.getByText("on line 90, which is not in this diff")).toBeVisible();
  await comment(page, "coupon.cents;", `Never more than the sum. ${markup}`);
  await page.keyboard.press("k");
  await page.keyboard.press("k");
  await page.keyboard.press("c");
  await page.keyboard.type("Say why.");
  await look(page, "comment");

  // What cannot be stored says so, and is kept.
  await expect(page.getByText("Saved, and sent only")).toBeVisible();
  await page.route("**/api/reviewComment", (route) => route.abort());
  await page.keyboard.type(" Please.");
  await expect(page.getByRole("alert")).toContainText("not saved");
  await page.unrouteAll();
  await button(page, "Try again").click();
  await expect(page.getByRole("alert")).toBeHidden();

  await world.stopServer();
  await world.open(page, `/review/${id}?file=src/coupons.js&layout=unified`);
  await expect(under(page, "coupon.cents;")).toContainText(markup);
  await expect(under(page, "return 0;")).toContainText("Say why. Please.");
  const other = await page.context().newPage();
  await world.open(other, `/review/${id}?file=src/coupons.js`);
  await comment(other, "export function discountOn", "From another window.");
  await other.close();
  await page.evaluate(() => dispatchEvent(new Event("focus")));
  await expect(button(page, "Send 3 comments")).toBeVisible({ timeout: 5000 });
  await page.keyboard.press("s");
  await page.keyboard.type("Nearly there.");
  await look(page, "send");
  await confirm(page, "Send").click();
  await expect(page.getByText("There is a new version")).toBeVisible();
  expect(world.read("../prompt.txt")).toContain("On the whole change:\nNearly there.\n\nOn src/coupons.js, line 2:\n> +/** What a");
  expect(world.read("../prompt.txt")).toContain(`/ 100) : coupon.cents;\nNever more than the sum. ${markup}`);
  await expect(button(page, "Land")).toBeDisabled();
  await expect(page.getByRole("article", { name: "Comment" })).toHaveCount(0);

  // A comment on a line that the new version has changed is not put on what stands there now.
  await comment(page, "coupon.cents;", "A late thought.");
  await page.keyboard.press("r");
  await expect(button(page, "Since you looked")).toHaveAttribute("aria-pressed", "true");
  await page.reload();
  await expect(page.locator(".diff-code-insert")).toHaveText([/Math\.min/]);
  const late = page.getByRole("article", { name: "Comment" });
  await expect(late).toContainText(/src\/coupons.js:6.*earlier version.*coupon.cents;.*A late thought/s);
  await expect(page.locator(".diff-widget")).toHaveCount(0);
  await look(page, "since");
  await button(page, "Delete the comment").click();
  await button(page, "Delete it").click();

  await page.keyboard.press("l");
  await dialog(page).getByLabel("Commit message").fill(`Take coupons ${markup}`);
  await look(page, "land");
  let landings = 0;
  page.on("request", (request) => (landings += Number(request.url().endsWith("/reviewLand"))));
  await Promise.all([page.keyboard.press("Control+Enter"), page.keyboard.press("Control+Enter")]);
  await expect(page.getByText("Landed on main as")).toContainText(markup);
  expect(landings).toBe(1);
  expect(await world.git("log", "-1", "--format=%s")).toBe(`Take coupons ${markup}`);
  expect(world.read("src/coupons.js")).toContain("Math.min");
  await page.keyboard.press("n");
  await expect(page).toHaveTitle("Board · delegate");
});

test("odd files are shown, and runs are applied, forced, left out, mended and discarded", async ({ page, world }) => {
  world.write("old.txt", "one\ntwo\nthree\n");
  world.write("run.sh", "true\n");
  await world.run("sh", ["-c", "git add . && git commit -qm More"]);
  const lib = await world.newRepo("lib");
  const odd = `mv old.txt new.txt; chmod +x run.sh; printf '\\0\\1' > logo.png; truncate -s 65M huge.bin; echo 'package lib' > ../lib/x.go
    printf '\\033[31mred \\342\\200\\256 \\342\\200\\213' > '<img src=x>.txt'; cat > page.html <<'END'\n${markup}\nEND`;
  const first = await runScript(world, `Odd files ${markup}`, odd, "--repo", lib);
  const failed = await runScript(world, "Fails its check", "echo no > no.txt", "--verify", `echo '<b id=injected>'; test -e ${lib}/ok`);
  const clash = await runScript(world, "Rewrite the README", "echo Theirs > README.md");
  const plain = await runScript(world, "Add a note", "echo note > note.txt");

  await page.setViewportSize({ width: 1280, height: 1200 });
  await world.open(page, `/review/${first}`);
  const changes = page.getByRole("region", { name: "Changes" });
  const notes = ["renamed from old.txt", "old mode 100644, new mode 100755", "binary", "over 64 MiB, or unreadable"];
  for (const text of [...notes, "../lib/x.go", markup]) {
    await expect(changes).toContainText(text);
  }
  await expect(changes).toContainText(String.raw`\x1b[31mred \u202e \u200b`);
  await expect(page.getByText("2 of 4")).toBeVisible();
  await look(page, "odd");
  await page.keyboard.press("a");
  await expect(dialog(page)).toContainText("shop and ../lib");

  await world.open(page, `/review/${failed}`);
  await button(page, "Log").first().click();
  await expect(dialog(page)).toContainText("<b id=injected>");
  await page.keyboard.press("Escape");
  await look(page, "failed");
  await button(page, "Land anyway").click();
  await expect(confirm(page, "Land")).toBeDisabled();
  await look(page, "force");
  world.write("../lib/ok", "");
  await page.keyboard.press("Space");
  await page.keyboard.press("Control+Enter");
  await expect(page.getByText("Landed on main as")).toBeVisible();
  expect(await world.git("show", "HEAD:no.txt")).toBe("no");

  await world.run("sh", ["-c", "echo Ours > README.md && git commit -qam Ours"]);
  await world.open(page, `/review/${clash}`);
  await button(page, "Land").click();
  await confirm(page, "Land").click();
  await expect(page.getByRole("alert")).toContainText(/It has not landed.*README.md/);
  await look(page, "left-out");
  await button(page, "Have its agent mend it").click();
  await expect(page.getByText("There is a new version")).toBeVisible();
  await page.keyboard.press("r");
  await expect(button(page, "Discard")).toBeEnabled();
  await page.keyboard.press("d");
  await page.keyboard.press("Enter");
  await expect(page.locator(".review-verdict")).toContainText("discarded");

  await expect(page.getByText("2 left")).toBeVisible();
  await page.keyboard.press("n");
  await expect(page.getByText(/[12] of 2/)).toBeVisible();
  await world.open(page, `/review/${first}`);
  await expect(page.getByText("1 of 2")).toBeVisible();
  await page.keyboard.press("n");
  await expect(page).toHaveURL(new RegExp(plain));
  await expect(line(page, "note")).toBeVisible();

  // The work goes on while the page has not heard of it.
  await page.route("**/api/reviewStanding", () => undefined);
  const sneak = await world.delegate("start", "--resume", plain, "-t", "fake: sh echo unseen > unseen.txt", "--json");
  const { run_id: latest } = JSON.parse(sneak) as { run_id: string };
  await world.delegate("wait", latest);
  const refusal = page.waitForResponse("**/api/reviewApply");
  await page.keyboard.press("a");
  await page.keyboard.press("Enter");
  expect(await (await refusal).text()).toContain("has changed since it was shown");
  expect(existsSync(join(world.repo, "note.txt"))).toBe(false);
  await page.unrouteAll();
  await page.reload();
  await expect(page.locator(".diff-code-insert")).toHaveText(["unseen"]);
  await page.keyboard.press("a");
  await page.keyboard.press("Enter");
  await expect(page.getByText("Applied 2 paths")).toBeVisible();
  expect(world.read("unseen.txt")).toBe("unseen\n");

  // What is done in a terminal shows well before the minute at which everything is read again.
  const soon = { timeout: 5000 };
  await expect(page.getByText("1 left")).toBeVisible();
  await world.delegate("apply", latest, "--revert");
  await expect(page.getByText("Applied 2 paths")).toBeHidden(soon);
  world.write("../shell.sh", "#!/bin/sh\necho mine > mine.txt; kill -9 $PPID");
  await world.run("sh", ["-c", `chmod +x ../shell.sh; SHELL=${world.root}/shell.sh delegate shell ${plain} || :`]);
  await expect(page.locator(".review-verdict")).toContainText("your edits are not checked", soon);
  await page.keyboard.press("d");
  await page.keyboard.press("Enter");
  await expect(dialog(page).getByRole("alert")).toContainText("mine.txt");
  await dialog(page).getByRole("checkbox").check();
  await confirm(page, "Discard").click();
  await expect(page.locator(".review-verdict")).toContainText("discarded");
  await page.keyboard.press("n");
  await expect(page).toHaveURL(new RegExp(first));
});

test("a race's candidates are compared, once it has ended", async ({ page, world }) => {
  const go = join(world.root, "go");
  const write = (code: string) => ({
    prompt: `fake: await ${go}\nfake: sh printf 'def half(n):\\n${code}\\n' > half.py\nfake: say ${markup}`,
  });
  const candidates = [write("    return n // 2"), write("    half = n >> 1\\n    return half"), write("    pass")];
  const plan = { objective: "Halve a number", harness: "claude", concurrency: 3 };
  const tasks = { halve: { prompt: "Halve it", verify: "grep return half.py", prove: false, retries: 0, candidates } };
  world.write("../race.yaml", JSON.stringify({ ...plan, tasks }));
  const race = world.delegate("flow", "run", "../race.yaml", "--live");
  const flows = async () => JSON.parse(await world.delegate("flow", "list", "--json")) as [{ flow_id: string }];
  await expect.poll(flows).toHaveLength(1);
  await world.open(page, `/review/${(await flows())[0].flow_id}`);
  await expect(page.getByText("It has not ended")).toBeVisible();
  await look(page, "under-way");
  world.write(go, "");
  await race;
  await button(page, "Candidates").click();
  await expect(page.getByRole("article")).toHaveText([/won/, /passed/, /failed/]);
  await expect(button(page, "Land")).toBeDisabled();
  await page.getByRole("button", { name: "2. claude" }).click();
  await expect(page.locator(".diff-code-insert")).toHaveCount(3);
  await button(page, "Against the winner").click();
  await expect(page.locator(".diff-code-delete")).toHaveText(["    return n // 2"]);
  await look(page, "race");

  await world.open(page, "/review/abcdef");
  await expect(page.getByRole("alert")).toContainText("abcdef");
});
