import { runScript } from "./cart";
import { expect, test } from "./world";

const code = (n: number, word: string) => `\tif err := ${word}(ctx, "item ${n}", ${n}); err != nil { return fail(err) } // step ${n}\n`;
const source = (lines: number, word: string) => Array.from({ length: lines }, (_, n) => code(n, word)).join("");

// Each patch removes 10,000 lines and adds as many.
for (const files of [1, 1000]) {
  test(`a patch of 20,000 lines in ${files} files`, async ({ page, world }) => {
    for (let i = 0; i < files; i++) {
      world.write(`pkg${i % 40}/file${i}.go`, source(10_000 / files, "load"));
      world.write(`../after/pkg${i % 40}/file${i}.go`, source(10_000 / files, "store"));
    }
    await world.run("sh", ["-c", "git add . && git commit -qm Load"]);
    const id = await runScript(world, "Store", `cp -r ${world.root}/after/. .`);
    await world.serve();
    const noted = page.waitForResponse("**/api/reviewSeen");
    const began = performance.now();
    await world.open(page, `/review/${id}`);
    await page.waitForFunction(() => document.querySelector(".diff-code"));
    const opened = performance.now() - began;
    await noted;

    const scroll = (pixels: number) =>
      page.getByRole("region", { name: "Changes" }).evaluate(async (box, pixels) => {
        const frames: number[] = [];
        box.scrollTop = 0;
        for (let last = await new Promise(requestAnimationFrame); frames.length < 240; ) {
          box.scrollTop += pixels || box.scrollHeight / 240;
          const now = await new Promise(requestAnimationFrame);
          frames.push(now - last);
          last = now;
        }
        frames.sort((a, b) => a - b);
        return { median: Math.round(frames[120] ?? 0), p95: Math.round(frames[228] ?? 0) };
      }, pixels);
    const [wheel, drag] = [await scroll(50), await scroll(0)];
    console.log(`20,000 lines in ${files} files: opens in ${Math.round(opened)} ms`);
    console.log(`  frames at 3,000 px a second: median ${wheel.median} ms, 95th percentile ${wheel.p95} ms`);
    console.log(`  frames from top to bottom in 240: median ${drag.median} ms, 95th percentile ${drag.p95} ms`);
    await page.keyboard.press("End");
    await expect(page.locator(".diff-code-insert").last()).toContainText(`step ${10_000 / files - 1}`);
    expect(await page.locator(".diff-line").count()).toBeLessThan(300);
    expect(opened).toBeLessThan(2000);
    expect(wheel.median).toBeLessThan(20);
    expect(wheel.p95).toBeLessThan(50);
    expect(drag.median).toBeLessThan(50);
  });
}
