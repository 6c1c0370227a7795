// The page by keyboard and by touch.
import assert from "node:assert/strict";
import { test } from "node:test";
import { boxes, edited, names, press, profileOf, search, sortBy, text } from "./page.driver.js";

const phone = { width: 390, height: 720, hasTouch: true };

export function testInputs(open) {
  test("Tab stops in each chart, and the arrow keys work it", async (context) => {
    const page = await open(context, profileOf("two_kinds"));
    const focused = () => page.evaluate(() => document.activeElement.closest("[id]")?.id);
    const tabTo = async (id) => {
      for (let stops = 0; stops < 40 && (await focused()) !== id; stops += 1)
        await press(page, "Tab");
      assert.equal(await focused(), id);
    };
    const heading = () => text(page, "#latency-heading");
    await tabTo("zoom-in");
    await press(page, "Enter");
    assert.equal(await focused(), "zoom-in");
    await tabTo("icicle");
    await press(page, "Escape", "ArrowRight", "ArrowDown", "ArrowLeft");
    assert.equal(await heading(), "Time of decode/embed");
    await tabTo("roofline");
    await press(page, "End");
    assert.equal(await heading(), "Time of prefill/a_layer_with_a_long_name");
    await tabTo("steps");
    await press(page, "ArrowRight");
    assert.equal(await text(page, "#steps .readout"), "Step 3 took 3.00 ms.");
    await tabTo("memory");
    await press(page, "Home", "ArrowRight");
    assert.equal(await text(page, "#memory .readout"), "2.00 MB at 10.0 ms, in decode/embed.");
    await press(page, "Tab", "Enter");
    assert.equal(await heading(), "Time of decode/embed");
  });

  test("a tap picks what is under it, and the page stays where it is", async (context) => {
    const page = await open(context, profileOf("two_kinds"), phone);
    const tap = async (selector, across, offsetPx = 0) => {
      await page.$eval(selector, (target) => target.scrollIntoView({ block: "center" }));
      const [{ x, y, width, height }] = await boxes(page, selector);
      await page.touchscreen.tap(x + across * width + offsetPx, y + height / 2);
      // At the foot of the page, a readout that shrinks can move it by less than a line.
      assert.ok(Math.abs((await boxes(page, selector))[0].y - y) < 10, selector);
    };
    // The run takes 23 ms, of which prefill's long layer has the second to the tenth.
    await tap("#memory .line", 8 / 23);
    assert.match(await text(page, "#memory .readout"), /^1.00 MB at [78].*, in .*\/and_a_kernel/);
    await tap("#memory .line", 13.5 / 23);
    assert.match(await text(page, "#memory .readout"), /^3.00 MB at 13.*, in decode\/embed/);
    await tap("#steps .line", 0.02);
    assert.equal(await text(page, "#steps .readout"), "Step 0 took 3.00 ms.");
    await tap("#icicle svg.block", 0.5);
    await tap("#roofline circle", 1, 6);
    assert.match(await text(page, "#latency-heading"), /a_layer_with_a_long_name$/);
  });

  test("a deep row's name is whole in its heading, and its end is in its cell", async (context) => {
    const page = await open(context, profileOf("two_kinds"), phone);
    await page.focus("#table");
    await press(page, "End");
    for (const [name, around] of [
      ["#latency-heading .own", "#selection"],
      ["[aria-selected=true] .own", "[aria-selected=true] .name"],
    ]) {
      const [[inner], [outer]] = [await boxes(page, name), await boxes(page, around)];
      assert.match(await text(page, name), /longer_name_still$/);
      assert.ok(inner.right <= outer.right && inner.bottom <= outer.bottom, name);
    }
  });

  test("Enter in the search picks the top row, and the browser keeps its own keys", async (context) => {
    const page = await open(context, profileOf("two_kinds"));
    await sortBy(page, "self_ns");
    await sortBy(page, "self_ns");
    await page.type("#search", "embed|longer\n");
    assert.equal(await text(page, "#latency-heading"), "Time of prefill/embed");
    await sortBy(page, "total_ns");
    await page.type("#search", "\n");
    assert.match(await text(page, "#latency-heading"), /^Time of decode\/a_layer/);
    const isLeftAlone = await page.$eval("#table", (table) =>
      table.dispatchEvent(
        new KeyboardEvent("keydown", { key: "ArrowLeft", altKey: true, cancelable: true }),
      ),
    );
    assert.ok(isLeftAlone);
  });

  test("a search finds a row by its kernel", async (context) => {
    const withKernel = edited(profileOf("two_kinds"), "kernel", ({ tracks }) => {
      tracks[0].paths.find(({ name }) => name === "embed").variants[0].kernel = "repacked q4_0";
    });
    const page = await open(context, withKernel);
    await search(page, "repacked");
    assert.deepEqual(await names(page), ["prefill", "embed"]);
  });
}
