// Drives the page in headless Chromium. It needs the test preset's build, and leaves screenshots there.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { fileURLToPath, pathToFileURL } from "node:url";
import { after, test } from "node:test";
import { chromium } from "playwright-core";

const build = fileURLToPath(new URL("../../../build/test", import.meta.url));
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium",
});
after(() => browser.close());

// Any error, dialog or request but the page's own fails the test.
async function open(context, name, { rows = [], colorScheme = "light" } = {}) {
  execFileSync(`${build}/tests/sample_program`, [`${build}/${name}.json`, ...rows]);
  execFileSync(`${build}/layerprof`, ["html", `${build}/${name}.json`], { stdio: "ignore" });
  const url = pathToFileURL(`${build}/${name}.html`).href;
  const page = await browser.newPage({
    colorScheme,
    offline: true,
    viewport: { width: 1280, height: 900 },
  });
  const problems = [];
  page.on("pageerror", (error) => problems.push(error));
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("request", (request) => request.url() !== url && problems.push(request.url()));
  context.after(() => assert.deepEqual(problems, []));
  await page.goto(url);
  return page;
}

const names = async (page) =>
  (await page.locator("#tree-rows .row > :first-child").allTextContents()).map((text) =>
    text.replace(/^[▾▸]/, ""),
  );
const background = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

test("it has each part, and names stay text", async (context) => {
  const page = await open(context, "page");
  assert.match(await page.textContent("#headlines"), /infer: 8 steps/);
  assert.match(await page.textContent("#findings"), /missed their deadline/);
  assert.ok((await names(page)).includes("</script><!--"));
  for (const mark of [
    "#icicle .block",
    "#roofline circle",
    "#roofline .roof",
    "#latency rect",
    "#memory path",
  ]) {
    assert.ok((await page.locator(mark).count()) > 0, mark);
  }
  await page.screenshot({ path: `${build}/page_light.png`, fullPage: true });
});

test("it follows the system's theme, and can be switched", async (context) => {
  const page = await open(context, "page", { colorScheme: "dark" });
  assert.equal(await background(page), "rgb(17, 20, 26)");
  await page.screenshot({ path: `${build}/page_dark.png`, fullPage: true });
  await page.click("#theme");
  assert.equal(await background(page), "rgb(245, 246, 248)");
});

test("the keyboard alone can search, move, fold, zoom and sort", async (context) => {
  const page = await open(context, "page");
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await press("/", "r", "e", "l", "u");
  assert.deepEqual(await names(page), ["infer", "block[0]", "act.relu", "block[1]", "act.relu"]);
  await press("Enter");
  assert.equal(await page.textContent("#latency-heading"), "Latency of infer/block[0]/act.relu");
  await press("ArrowLeft", "Enter");
  assert.match(await page.textContent("#icicle .block title"), /^infer\/block\[0\]:/);

  await press("/", "Control+a", "Delete", "Tab", "Home", "ArrowLeft");
  assert.deepEqual(await names(page), ["infer", "saving"]);
  await press("Tab", "Enter", "Enter");
  assert.deepEqual(await names(page), ["saving", "infer"]);
});

test("5,000 rows keep only a screenful in the document", async (context) => {
  const page = await open(context, "wide", { rows: ["5000"] });
  assert.ok(Number(await page.getAttribute("#tree", "aria-rowcount")) > 5000);
  await page.press("#tree", "End");
  assert.ok((await names(page)).length <= 40);
  assert.ok((await names(page)).includes("wide[2499]"));
  const sortMs = await page.evaluate(() => {
    const start = performance.now();
    document.querySelectorAll("#tree-heading button")[3].click();
    document.body.getBoundingClientRect();
    return performance.now() - start;
  });
  context.diagnostic(`sorting took ${sortMs.toFixed(0)} ms`);
  await page.fill("#search", "wide[1234]");
  assert.deepEqual(await names(page), ["wide[1234]"]);
});
