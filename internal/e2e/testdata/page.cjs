// Drives the page of `sezwho demo team --page` in Chromium. Arguments: the sign-in link, and Chromium's path.
// SEZWHO_TEST_SHOTS names a folder for screenshots.
const assert = require("node:assert/strict");
const { chromium } = require("playwright-core");
const axe = require("axe-core");

const [link, executablePath] = process.argv.slice(2);
const faults = [];
let cutOff = false;

async function open(browser, options) {
  const context = await browser.newContext(options);
  const page = await context.newPage();
  page.setDefaultTimeout(120_000);
  const fail = (text) => !cutOff && faults.push(`${page.url()}: ${text}`) && browser.close();
  page.on("console", (m) => m.type() === "error" && fail(m.text()));
  page.on("pageerror", fail);
  page.on("dialog", (d) => fail(`a script ran: ${d.message()}`));
  return page;
}

async function look(page, name) {
  const where = `${name}-${page.viewportSize().width}`;
  if (process.env.SEZWHO_TEST_SHOTS) await page.screenshot({ path: `${process.env.SEZWHO_TEST_SHOTS}/${where}.png`, caret: "initial" });
  const wide = await page.evaluate(() => document.documentElement.scrollWidth);
  if (wide > page.viewportSize().width) faults.push(`${where} scrolls sideways: ${wide} px`);
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => axe.run({ preload: false, resultTypes: ["violations"] }));
  for (const v of violations.filter((v) => ["serious", "critical"].includes(v.impact))) faults.push(`${where}: ${v.id}: ${v.nodes[0].html}`);
}

const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const tab = (page, name) => page.getByRole("navigation").getByRole("link", { name }).click();
const heading = (page, name) => page.getByRole("heading", { name }).waitFor();

async function main(browser) {
  const phone = await open(browser, { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true });
  await phone.goto(link);
  await look(phone, "sign-in");
  await press(phone, "Sign in");
  await heading(phone, "Overview");
  const home = phone.url();
  const desktop = await open(browser, { viewport: { width: 1280, height: 900 }, colorScheme: "dark", storageState: await phone.context().storageState() });
  await desktop.goto(home);

  // Neither page is loaded again while the story plays.
  await Promise.all([phone, desktop].map(async (page) => {
    await page.evaluate(() => {
      window.counts = new Set();
      const note = () => window.counts.add(document.getElementById("verified")?.textContent ?? "0");
      note();
      new MutationObserver(note).observe(document.body, { subtree: true, childList: true, characterData: true });
    });
    await page.getByText("3 tasks wait for review").waitFor({ timeout: 600_000 });
    const counts = await page.evaluate(() => [...window.counts]);
    assert(counts.length > 2 && counts.includes("20"), `verified was ${counts}`);
    await look(page, "overview");
    await page.locator("a.summons").click();
    await heading(page, "Say in a README");
    await look(page, "review");
  }));

  await phone.getByText("+# Cinema").waitFor();
  await press(phone, "Accept");
  await heading(phone, "Make the kiosk faster");
  await desktop.reload();
  await desktop.getByText("Claimed, but not changed").waitFor();
  await press(desktop, "Reject");
  await desktop.getByLabel("What was wrong?").fill("A comment makes nothing faster.");
  await look(desktop, "reject");
  await press(desktop, "Reject it");
  await heading(desktop, "List the opening hours");
  await phone.reload();
  await press(phone, "Retry");
  await phone.getByLabel("What should it do differently?").fill("Sunday is 12:00 to 20:00.");
  await look(phone, "retry");
  await press(phone, "Retry it");
  await heading(phone, "Nothing to review");

  const hostile = `<img src=x onerror=alert(1)>${"W".repeat(80)}`;
  await tab(phone, "Add");
  await phone.getByLabel("What should be done?").fill(hostile);
  await look(phone, "add");
  await tab(desktop, "Tasks");
  await heading(desktop, "Tasks");
  await press(phone, "Add the task");
  await heading(phone, "<img src=x");
  await look(phone, "task");
  await desktop.getByText("<img src=x").waitFor();
  await look(desktop, "tasks");
  await tab(phone, "Runs");
  await phone.getByRole("link", { name: /List the opening hours/ }).click();
  await phone.locator("#log").getByText("All seven days").waitFor();
  await look(phone, "run");

  await tab(desktop, "Overview");
  await press(phone, "STOP");
  await phone.getByLabel("Why?").fill("Pressed on a phone");
  await press(phone, "Stop everything");
  await desktop.getByText("STOP is on: Pressed on a phone").waitFor();
  await phone.getByText("STOP is on").waitFor();
  await look(phone, "stopped");
  assert.deepEqual(faults, []);

  // With the server out of reach, the page must own up to its age.
  cutOff = true;
  await phone.clock.install();
  await phone.route("**/live*", (route) => route.abort());
  await phone.reload();
  assert(await phone.locator("#stale").isHidden());
  await phone.clock.fastForward(20_000);
  await phone.getByText("This page is stale").waitFor();
}

(async () => {
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic", "--no-first-run"];
  const browser = await chromium.launch({ executablePath, args });
  await main(browser).finally(() => browser.close());
})().catch((error) => {
  console.error(error, faults);
  process.exit(1);
});
