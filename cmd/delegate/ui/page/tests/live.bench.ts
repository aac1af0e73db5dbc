import { chmodSync } from "node:fs";
import { expect, test } from "./world";

const logBytes = 50 << 20;

/** A message, a call and its result, as Claude Code logs them. */
function turn(n: number) {
  const record = (type: string, block: object) => `${JSON.stringify({ type, message: { content: [block] } })}\n`;
  const output = "ok  \tshop/cart\t0.021s\n".repeat(1 + ((n * 37) % 120));
  return [
    record("assistant", { type: "text", text: `Step ${n}: ${"I will run the tests of `cart` again. ".repeat(1 + (n % 9))}` }),
    record("assistant", { type: "tool_use", id: `t${n}`, name: "Bash", input: { command: `go test ./cart -run Case${n}` } }),
    record("user", { type: "tool_result", tool_use_id: `t${n}`, is_error: n % 11 === 0, content: output }),
  ].join("");
}

test("a transcript of 50 MB opens at once, and scrolls from end to end", async ({ page, world }) => {
  const turns: string[] = [];
  for (let bytes = 0; bytes < logBytes; bytes += turns.at(-1)?.length ?? 0) {
    turns.push(turn(turns.length));
  }
  world.write("../log", turns.join(""));
  world.write("../claude", `#!/bin/sh\ncase $1 in --version | auth) ;; *) cat ${world.root}/log ;; esac\nexec fakecli "$@"\n`);
  chmodSync(`${world.root}/claude`, 0o755);
  Object.assign(world.env, { DELEGATE_BIN_CLAUDE: `${world.root}/claude`, DELEGATE_MAX_LOG_BYTES: String(2 * logBytes) });
  const task = `fake: sh echo caught up\nfake: await ${world.root}/more\nfake: sh echo grown\nfake: hang`;
  const { run_id: id } = JSON.parse(await world.delegate("start", "--json", "-H", "claude", "-t", task)) as { run_id: string };
  await expect.poll(() => world.delegate("status", id), { timeout: 90_000 }).toContain("caught up");
  await world.serve();

  const log = page.getByRole("region", { name: "Transcript" });
  const until = async (text: string, act: () => unknown) => {
    const began = performance.now();
    await act();
    await page.waitForFunction((wanted) => document.querySelector(".live-log")?.textContent.includes(wanted), text);
    return Math.round(performance.now() - began);
  };
  const opening = await until("caught up", () => world.open(page, `/live/${id}`));
  const growth = await until("grown", () => world.write("../more", ""));
  const toStart = await until("Step 0:", () => page.keyboard.press("g"));

  // Each gives the time of every frame, and counts those with nothing to read, and those in which text moved by itself.
  const scroll = (frames: number, by: number) =>
    log.evaluate(
      async (element, { frames, by }) => {
        const frame = () => new Promise<number>(requestAnimationFrame);
        const view = element.getBoundingClientRect();
        const inView = ({ top, bottom }: DOMRect) => bottom > view.top && top < view.bottom;
        const times: number[] = [];
        const read = () => [...element.querySelectorAll("[data-index]")].find((page) => inView(page.getBoundingClientRect()));
        let [blank, jumps] = [0, 0];
        for (let last = await frame(); times.length < frames; ) {
          // A real wheel turns between frames, so its scroll event comes before the next layout.
          await new Promise((done) => setTimeout(done));
          const anchor = read();
          const expected = (anchor?.getBoundingClientRect().top ?? 0) - by;
          element.scrollTop += by;
          const now = await frame();
          times.push(now - last);
          last = now;
          blank += Number(!read());
          jumps += Number(anchor?.isConnected === true && Math.abs(anchor.getBoundingClientRect().top - expected) > 2);
        }
        times.sort((a, b) => a - b);
        return { median: times[frames >> 1] ?? 0, p95: times[Math.floor(frames * 0.95)] ?? 0, blank, jumps };
      },
      { frames, by },
    );
  const wheel = await scroll(400, 100);
  const drag = await scroll(300, (await log.evaluate((element) => element.scrollHeight)) / 295);
  await expect(log.getByText("echo grown")).toBeInViewport();
  const back = await scroll(400, -100);

  const devtools = await page.context().newCDPSession(page);
  await devtools.send("HeapProfiler.collectGarbage");
  const heap = (await devtools.send("Runtime.getHeapUsage")).usedSize / (1 << 20);
  const elements = await log.locator("*").count();
  console.log(`transcript of 50 MB: opens in ${opening} ms, shows growth in ${growth} ms, and its start in ${toStart} ms`);
  for (const [name, { median, p95, blank }] of Object.entries({ "wheel down": wheel, "wheel up": back, "drag from end to end": drag })) {
    console.log(`  ${name}: a frame takes ${median.toFixed(0)} ms, p95 ${p95.toFixed(0)} ms; ${blank} frames wait for a page`);
    expect.soft(p95).toBeLessThan(51);
  }
  console.log(`  afterwards: ${heap.toFixed(1)} MiB of heap, ${elements} elements`);
  expect.soft({ down: wheel.jumps, up: back.jumps }, "frames in which text jumped").toEqual({ down: 0, up: 0 });
  expect.soft(opening).toBeLessThan(1000);
  expect.soft(heap).toBeLessThan(30);
});
