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

test("the policy stops markup that got past the page, and a screen that failed to load comes back", async ({ page, world }) => {
  await world.open(page);
  const other = await page.context().newPage();
  await other.goto(page.url());
  await expect(other.evaluate(() => (document.body.innerHTML = "<b>bold</b>"))).rejects.toThrow("TrustedHTML");

  // A screen that could not be loaded, as while the server was stopped, is not lost for good.
  await other.route("**/assets/Usage-*", (route) => route.abort());
  await other.getByRole("link", { name: "Usage" }).click();
  await expect(other.getByText("This screen could not be shown")).toBeVisible();
  await other.unrouteAll();
  await other.getByRole("button", { name: "Reload the page" }).click();
  await expect(other.getByText("No runs in this time")).toBeVisible();
  await other.close();
});
