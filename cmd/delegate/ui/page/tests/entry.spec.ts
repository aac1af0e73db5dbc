import { expect, look, test } from "./world";

test("the token leaves the address, and screens can be bookmarked and gone back to", async ({ page, world }) => {
  await world.open(page, "/usage");
  await expect(page).toHaveURL(/\/usage$/);
  await expect(page).toHaveTitle("Usage · delegate");
  expect(await page.evaluate(() => document.cookie)).toBe("");
  await page.keyboard.press("1");
  await expect(page).toHaveTitle("Board · delegate");
  await page.goBack();
  await page.reload();
  await expect(page).toHaveTitle("Usage · delegate");
  await page.keyboard.press("?");
  await expect(page.getByRole("dialog", { name: "Keys" })).toContainText("Go to Board");
  await look(page, "keys");
});

test("the policy stops markup that got past the page", async ({ page, world }) => {
  await world.open(page);
  const other = await page.context().newPage();
  await other.goto(page.url());
  await expect(other.evaluate(() => (document.body.innerHTML = "<b>bold</b>"))).rejects.toThrow("TrustedHTML");
  await other.close();
});
