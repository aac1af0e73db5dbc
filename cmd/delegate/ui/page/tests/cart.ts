import { join } from "node:path";
import type { World } from "./world";

// A small project, with an agent that changes it and a reviewer that reads the change.

const cart = `import { taxOn } from "./tax.js";

/** What a cart costs, in cents. */
export function total(cart) {
  let sum = 0;
  for (const line of cart.lines) {
    sum += line.price * line.quantity;
  }
  return sum + taxOn(sum, cart.country);
}

export function isEmpty(cart) {
  return cart.lines.length === 0;
}
`;

const discounted = cart
  .replace('import { taxOn }', 'import { discountOn } from "./coupons.js";\nimport { taxOn }')
  .replace("total(cart)", "total(cart, now = new Date())")
  .replace("  return sum + taxOn(sum,", "  const due = sum - discountOn(sum, cart.coupon, now);\n  return due + taxOn(due,");

const coupons = `/** What a coupon takes off a sum. One that has expired takes nothing. */
export function discountOn(sum, coupon, now) {
  if (!coupon || coupon.expires < now) {
    return 0;
  }
  return coupon.percent ? Math.round((sum * coupon.percent) / 100) : coupon.cents;
}
`;

const tests = `import assert from "node:assert";
import test from "node:test";
import { total } from "../src/cart.js";

const lines = [{ price: 500, quantity: 2 }];
const cart = { lines, country: "DE" };

test("adds tax", () => assert.equal(total(cart), 1190));
`;

const couponTest = `test("takes a coupon off before tax", () => {
  const coupon = { percent: 10 };
  assert.equal(total({ ...cart, coupon }), 1071);
});
`;

export interface Remark {
  severity: string;
  file?: string;
  line?: number;
  problem: string;
  fix?: string;
}

/** Commits the project, and sets up the agents `builder`, whose second turn mends its first, and `critic`. */
export async function setUpCart(world: World, findings: Remark[], summary: string) {
  world.write("package.json", '{ "type": "module" }\n');
  world.write("src/cart.js", cart);
  world.write("src/tax.js", 'export const taxOn = (sum, country) => (country === "DE" ? Math.round(sum * 0.19) : 0);\n');
  world.write("test/cart.test.js", tests);
  await world.run("sh", ["-c", "git add . && git commit -qm 'Add up a cart'"]);

  world.write("../first/src/cart.js", discounted);
  world.write("../first/src/coupons.js", coupons);
  world.write("../first/test/cart.test.js", tests + couponTest);
  world.write("../second/src/coupons.js", coupons.replace(": coupon.cents", ": Math.min(coupon.cents, sum)"));
  const message = "Take coupons off a cart before tax\n\nTax is owed on what the customer pays.";
  world.write("../builder.txt", `say ${summary}\noutput ${JSON.stringify({ passed: true, commit_message: message })}\n`);
  world.write(
    "../builder.sh",
    `cd ${world.root} && printf %s "$FAKE_PROMPT" > prompt.txt && cat builder.txt && cd "$OLDPWD"
     if test -e src/coupons.js; then cp -r ${world.root}/second/. .; else cp -r ${world.root}/first/. .; fi`,
  );
  const all = findings.map((finding) => ({ file: null, line: null, fix: null, ...finding }));
  world.write("../critic.txt", `output ${JSON.stringify({ passed: true, findings: all })}\n`);
  const agents = {
    builder: { harness: "codex", instructions: `fake: eval sh ${join(world.root, "builder.sh")}` },
    critic: { harness: "claude", sandbox: true, instructions: `fake: eval cat ${join(world.root, "critic.txt")}` },
  };
  world.write("../home/.config/delegate/config.yaml", JSON.stringify({ agents }));
}

export async function workOnCart(world: World, task: string) {
  const printed = await world.delegate("work", task, "-a", "builder", "--review", "critic", "--verify", "node --test", "--json");
  return (JSON.parse(printed) as { items: [{ id: string; short_id: string }] }).items[0];
}

/** Has the stand-in run a script in a space of its own, and returns the run's id, whether or not it is accepted. */
export async function runScript(world: World, title: string, script: string, ...flags: string[]) {
  const path = join(world.root, `${crypto.randomUUID()}.sh`);
  world.write(path, script);
  const printed = await world.delegate("start", "-H", "claude", "-t", `${title}\nfake: sh sh ${path}`, "--space", "--json", ...flags);
  const { run_id } = JSON.parse(printed) as { run_id: string };
  await world.delegate("wait", run_id).catch(() => undefined);
  return run_id;
}
