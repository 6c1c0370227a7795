// Makes pages, opens them in Chromium and Firefox, and reads and works them.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { after, before, describe } from "node:test";
import { pathToFileURL } from "node:url";
import { browsers, folder, recorded, root, run } from "./browser.js";

/** A function's result is worked out once, for both browsers. */
function once(make) {
  const results = new Map();
  return (...words) => {
    if (!results.has(words.join())) results.set(words.join(), make(...words));
    return results.get(words.join());
  };
}

export const layerprof = once((...words) => run("layerprof", ...words));
export const profileOf = once(recorded);
export const pageOf = once((profile) => {
  const page = `${folder}/${basename(profile)}.html`;
  layerprof("html", profile, "-o", page);
  return page;
});

export const sample = `${folder}/sample.json`;
run("tests/sample_program", sample);
export const traceOf = (name) => `${root}/tests/data/traces/${name}`;
export const gpuTrace = traceOf("kernels_not_under_op.json");

export const texts = (page, selector) =>
  page.$$eval(selector, (all) => all.map((one) => one.textContent));
export const text = async (page, selector) => (await texts(page, selector)).join("\n");
export const names = (page) => texts(page, "#table .own");
/** The selected row's panel covers the bottom of the window. */
export async function click(page, selector) {
  await page.$eval(selector, (target) => target.scrollIntoView({ block: "center" }));
  await page.click(selector);
}
export const sortBy = (page, key) => click(page, `[data-key=${key}] button`);
export const showView = (page, title) => click(page, `#views ::-p-text(${title})`);
export const boxes = (page, selector) =>
  page.$$eval(selector, (all) => all.map((one) => one.getBoundingClientRect().toJSON()));
export const press = async (page, ...keys) => {
  for (const key of keys) await page.keyboard.press(key);
};
export const search = (page, value) =>
  page.$eval(
    "#search",
    (box, value) => Object.assign(box, { value }).dispatchEvent(new Event("input")),
    value,
  );

/** A copy of a saved profile, with its statistics changed. */
export function edited(profile, name, change) {
  const saved = JSON.parse(readFileSync(profile, "utf8"));
  change(saved.layerprof);
  writeFileSync(`${folder}/${name}.json`, JSON.stringify(saved));
  return `${folder}/${name}.json`;
}

/** Each of the groups is given the function that opens a page, and adds its tests. */
export function inEachBrowser(...groups) {
  for (const [browserName, launch] of Object.entries(browsers)) {
    describe(browserName, () => {
      let browser;
      before(async () => (browser = await launch()));
      after(() => browser.close());

      // Any error fails the test, and the page's policy makes any request an error.
      async function open(context, path, { width = 1280, height = 800, hasTouch = false } = {}) {
        const page = await browser.newPage();
        const problems = [];
        page.on("pageerror", (error) => problems.push(error));
        page.on(
          "console",
          (message) => message.type() === "error" && problems.push(message.text()),
        );
        context.after(async () => {
          await page.close();
          assert.deepEqual(problems, []);
        });
        await page.setViewport({ width, height, hasTouch });
        await page.goto(pathToFileURL(path.endsWith(".html") ? path : pageOf(path)).href);
        return page;
      }

      for (const addTests of groups) addTests(open);
    });
  }
}
