// Follows the log of a run of the project "second". Arguments: the sign-in link, Chromium's path, and the file that lets the agent go on.
const fs = require("node:fs");
const { chromium } = require("playwright-core");

const [link, executablePath, goOn] = process.argv.slice(2);

async function main(browser) {
  const page = await browser.newPage({ viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true });
  page.setDefaultTimeout(60_000);
  await page.clock.install();
  await page.goto(link);
  await page.getByRole("button", { name: "Sign in" }).click();
  await page.getByRole("button", { name: "Switch project" }).click();
  await page.getByRole("link", { name: "second" }).click();

  // The first stream of the run's page is never answered, and never closed.
  await page.locator("#agents a").waitFor();
  let hung;
  const hanging = new Promise((resolve) => (hung = resolve));
  await page.route("**/live?page=fetch", hung, { times: 1 });
  await page.locator("#agents a").click();
  await hanging;
  await page.locator("#log").getByText("First words").waitFor();

  await page.route("**/agent.log?*", (route) => route.abort());
  await page.getByText("cannot be read just now").waitFor();
  await page.unroute("**/agent.log?*");
  fs.writeFileSync(goOn, "");
  await page.locator("#log").getByText("Last words").waitFor();
  await page.locator("#following").waitFor({ state: "detached" });

  await page.clock.fastForward(30_000);
  await page.getByRole("heading", { name: "What really changed" }).waitFor();
  await page.locator("#stale").waitFor({ state: "hidden" });
}

(async () => {
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic", "--no-first-run"];
  const browser = await chromium.launch({ executablePath, args });
  await main(browser).finally(() => browser.close());
})().catch((error) => {
  console.error(error);
  process.exit(1);
});
