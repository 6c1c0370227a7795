// Drives the pages in Chromium and Firefox.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { parse } from "csv-parse/sync";
import { folder, root, run } from "./browser.js";
import { testAnswers } from "./page.answers.js";
import {
  boxes,
  click,
  edited,
  gpuTrace,
  inEachBrowser,
  layerprof,
  names,
  press,
  profileOf,
  sample,
  search,
  showView,
  sortBy,
  text,
  texts,
  traceOf,
} from "./page.driver.js";
import { testInputs } from "./page.inputs.js";

/** A cell's text as a number in CSV's unit, and the most that rounding can have moved it. */
function numberIn(cell) {
  const [, digits, unit] = cell.match(/^≥?([\d.]+) ?(.*)$/);
  const units = { us: 1e3, ms: 1e6, s: 1e9, k: 1e3, M: 1e6, G: 1e9, T: 1e12 };
  const scale = units[unit.replace(/B$/, "")] ?? 1;
  const decimals = digits.split(".")[1]?.length ?? 0;
  return { value: Number(digits) * scale, error: (0.51 * scale) / 10 ** decimals };
}

/** Printing puts every row into the document. */
async function assertEqualsCsv(page, csv) {
  const [keys, ...lines] = await page.evaluate(() => {
    dispatchEvent(new Event("beforeprint"));
    const keys = [...document.querySelectorAll("#table th")].map((cell) => cell.dataset.key);
    const rows = [...document.querySelectorAll("#table tr[id]")];
    const cellsOf = (row) =>
      [...row.cells].map((cell) => (cell.querySelector(".own") ?? cell).textContent);
    const lines = rows.map(cellsOf);
    dispatchEvent(new Event("afterprint"));
    return [keys, ...lines];
  });
  const records = parse(csv, { columns: true });
  assert.equal(lines.length, records.length);
  let figures = 0;
  for (const [position, line] of lines.entries()) {
    for (const [column, key] of keys.entries()) {
      const [cell, expected] = [line[column], records[position][key]];
      if (key === "name" && !/[<(']/.test(expected)) assert.equal(cell, expected);
      if (key === "name" || !/^[\d.]+$/.test(expected) || (key === "params" && cell === ""))
        continue;
      const { value, error } = numberIn(cell);
      assert.ok(
        Math.abs(value - Number(expected)) <= error,
        `${line[0]}: ${key} ${cell} is not ${expected}`,
      );
      figures += 1;
    }
  }
  assert.ok(figures >= 2 * lines.length);
}

function testTablesAndCharts(open) {
  test("each view has the rows and figures of the report's CSV", async (context) => {
    const cases = [
      [sample, "Tree", "tree", "off"],
      [sample, "Flat", "flat", "off"],
      [profileOf("decode"), "Folded", "tree", "on"],
      [profileOf("decode"), "Tree", "tree", "off"],
      [profileOf("decode"), "Flat", "flat", "on"],
      [profileOf("decode"), "By op", "op", "off"],
      [traceOf("torch_mlp_train_h200.json.gz"), "By op", "op", "off"],
      [traceOf("torch_mlp_train_h200.json.gz"), "Kernels", "kernels", "off"],
      [traceOf("decode_events_h200.json.gz"), "Tree", "tree", "off"],
    ];
    for (const [profile, title, view, fold] of cases) {
      const page = await open(context, profile);
      await showView(page, title);
      await assertEqualsCsv(
        page,
        layerprof("report", profile, "--format=csv", "--view", view, "--fold", fold),
      );
    }
  });

  test("every note and mark of the report is there, and names stay text", async (context) => {
    const cut = `${folder}/cut.json`;
    const whole = readFileSync(sample, "utf8");
    writeFileSync(cut, whole.slice(0, whole.indexOf('"layerprof":') - 200));
    const elsewhere = edited(sample, "elsewhere", ({ environment }) => delete environment.boot);
    for (const profile of [cut, elsewhere]) {
      const page = await open(context, profile);
      const report = layerprof("report", profile, "--roofline", "--width=0", "--fold=off");
      const notes = report.trim().split("\n\n").at(-1).split("\n");
      const shown = await texts(page, "#notes li, #warnings li");
      assert.deepEqual(
        notes.filter((note) => !shown.includes(note)),
        [],
      );
      const marks = report.match(/\S \*( !)? {2}/g) ?? [];
      await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
      assert.equal(
        (await texts(page, "td.name")).filter((name) => / \*/.test(name)).length,
        marks.length,
      );
      assert.ok((await names(page)).includes("</script><!--"));
      const remarks = await texts(page, "#warnings [data-rule=remark]");
      assert.equal(remarks.length, profile === cut ? 1 : 0);
    }
  });

  test("a search takes patterns and paths, sums its rows, and lets them be opened", async (context) => {
    const page = await open(context, profileOf("decode"));
    await showView(page, "Tree");
    await search(page, "gate_up");
    assert.equal(await text(page, "#found"), "32 rows: 192 ms, 44.7 %");
    await search(page, "block[*]/gate_up");
    assert.match(await text(page, "#found"), /^32 rows/);
    await search(page, "he?d|block[3]/att");
    assert.deepEqual(await names(page), ["decode", "block[3]", "attention"]);
    await search(page, "he?d|*[31]");
    assert.deepEqual(await names(page), ["decode", "block[31]", "head"]);
    await click(page, "[aria-level='2'] .fold");
    assert.deepEqual(await names(page), ["decode", "block[31]", "attention", "gate_up", "head"]);
  });

  test("a sort puts the largest first and in view, and numbers in order", async (context) => {
    const page = await open(context, profileOf("decode"));
    await showView(page, "Tree");
    await page.focus("#table");
    await press(page, "End");
    await sortBy(page, "self_ns");
    assert.equal((await names(page))[0], "head");
    assert.equal(await page.$eval("#table", (view) => view.scrollTop), 0);
    await sortBy(page, "name");
    const blocks = (await names(page)).filter((name) => name.startsWith("block"));
    assert.deepEqual(blocks.slice(0, 3), ["block[0]", "block[1]", "block[2]"]);
  });

  test("each miss has its culprit, and names lead to their rows", async (context) => {
    const page = await open(context, profileOf("decode"));
    const misses = await texts(page, "#misses li");
    assert.equal(misses.length, 10);
    for (let block = 0; block < 10; block += 1) {
      const account = `Step ${10 * block} of decode took 6.96 ms against 5.00 ms: block[${block}]/attention took 3.00 ms (usually 40.0 us)`;
      assert.ok(
        misses.some((miss) => miss.startsWith(account)),
        account,
      );
    }
    assert.equal(await text(page, "#latency .label"), "deadline 5.00 ms");
    await click(page, "#misses .link");
    assert.match(await text(page, "#latency-heading"), /^Time of decode\/block\[\d\]\/attention$/);
    await page.$$eval("details", (all) => all.forEach((one) => (one.open = true)));
    await click(page, '#findings ::-p-text("decode/head")');
    assert.equal(await text(page, "[aria-selected=true] .own"), "head");
  });

  test("a GPU's profile goes by device time, and says so", async (context) => {
    const page = await open(context, gpuTrace);
    assert.equal(await text(page, "#icicle-heading"), "Where the GPU's time goes");
    await showView(page, "By op");
    assert.match(await text(page, "#latency-heading"), /^GPU time of/);
    await showView(page, "Kernels");
    const [record] = parse(layerprof("report", gpuTrace, "--format=csv", "--view=kernels"), {
      columns: true,
    });
    const mean = numberIn((await text(page, "#latency-text")).match(/GPU mean (\S+ \w+)/)[1]);
    assert.ok(Math.abs(mean.value - record.device_mean_ns) <= mean.error);
    assert.ok((await boxes(page, "#latency rect")).length > 0);
  });

  test("memory is drawn over the whole run, with its layers and what was lost", async (context) => {
    let page = await open(context, profileOf("one_allocation"));
    assert.match(await text(page, "#memory"), /500 MB at .*, in load/);
    const [line] = await boxes(page, "#memory .line");
    assert.ok(line.width > 200 && line.height > 100);

    page = await open(context, profileOf("early_peak"));
    assert.equal((await texts(page, "#warnings [data-rule=dropped_events]")).length, 1);
    assert.match(await text(page, "#memory"), /shaded first 1\.8\d s\. The peak is among them/);

    page = await open(context, profileOf("decode"));
    assert.match(await text(page, "#memory"), /PROFILE_GLOBAL_NEW/);
    assert.ok((await boxes(page, "section:has(#memory)"))[0].height < 40);
  });

  test("the icicle keeps its scale beside concurrent rows, and zooms by its buttons", async (context) => {
    const page = await open(context, profileOf("concurrent"));
    const [infer, first, , upload] = await boxes(page, "#icicle rect");
    assert.ok(Math.abs(first.width - infer.width / 2) < 4);
    assert.ok(upload.top > first.bottom);
    await click(page, "#zoom-in");
    assert.equal(await text(page, "#zoomed"), "Zoomed to infer");
    await click(page, "#zoom-out");
    assert.equal(await text(page, "#zoomed"), "");
  });

  test("5,000 rows are all in the charts, with a screenful in the document", async (context) => {
    const page = await open(context, profileOf("5000_rows"));
    assert.match(await text(page, "#icicle"), /5,000 small rows: 50.0 ms/);
    assert.match(await text(page, "#roofline"), /5,000 rows in \d+ dots/);
    await page.focus("#table");
    await press(page, "End");
    assert.ok((await names(page)).length <= 28);
    assert.equal(await text(page, "[aria-selected=true] .own"), "row4999x");
  });

  test("the roofline has a roof for each type, labels, and a way to covered rows", async (context) => {
    const page = await open(context, profileOf("decode"));
    assert.deepEqual(await texts(page, "#roofline .key"), [
      "f32, 1 thread, memory: 50.0 GFLOP/s, 10.0 GB/s",
      "i8, 1 thread, memory: 200 GFLOP/s, 10.0 GB/s",
    ]);
    await showView(page, "Flat"); // whose row for all blocks mixes the two
    assert.match(await text(page, "#roofline .key"), /^f32, 1 thread, memory: 50.0 G/);
    await showView(page, "Tree");
    assert.ok((await texts(page, "#roofline .label")).includes("gate_up +31"));
    const picked = new Set();
    for (let round = 0; round < 3; round += 1) {
      await click(page, "#roofline circle");
      picked.add(await text(page, "#latency-heading"));
    }
    assert.equal(picked.size, 3);
  });

  test("a row's name, times and latencies are in view together", async (context) => {
    for (const size of [
      { width: 1280, height: 800 },
      { width: 390, height: 844 },
    ]) {
      const page = await open(context, profileOf("decode"), size);
      await page.$eval("#table", (table) => table.scrollIntoView({ block: "center" }));
      for (const selector of ["th.name", "[data-key=total_percent]", "#latency svg"]) {
        const [box] = await boxes(page, selector);
        assert.ok(
          box.left >= 0 && box.right <= size.width && box.top >= 0 && box.bottom <= size.height,
          selector,
        );
      }
      for (const chart of ["#latency", "#roofline"]) {
        const ticks = await boxes(page, `${chart} .tick`);
        assert.ok(
          ticks.length > 1 &&
            ticks.slice(1).every((tick, before) => tick.left > ticks[before].right),
        );
      }
    }
  });

  test("the keyboard alone can search, move, fold and zoom", async (context) => {
    const page = await open(context, sample);
    await press(page, "/", "r", "e", "l", "u");
    assert.deepEqual(await names(page), ["infer", "block[0]", "act.relu", "block[1]", "act.relu"]);
    await press(page, "Enter");
    assert.equal(await text(page, "#latency-heading"), "Time of infer/block[0]/act.relu");
    await press(page, "ArrowLeft", "Enter");
    assert.equal(await text(page, "#zoomed"), "Zoomed to infer/block[0]");
    await press(page, "Home", "ArrowLeft");
    assert.deepEqual(await names(page), ["infer"]);
  });

  test("the selected row stays above the histogram", async (context) => {
    const page = await open(context, profileOf("decode"));
    await showView(page, "Tree");
    await page.$eval("#table", (table) => (scrollTo(0, 0), table.focus({ preventScroll: true })));
    await press(page, ...Array(8).fill("ArrowDown"));
    const [[row], [panel]] = [
      await boxes(page, "[aria-selected=true]"),
      await boxes(page, "#selection"),
    ];
    assert.ok(row.bottom <= Math.min(panel.top, 800));
  });

  test("the theme can be switched", async (context) => {
    const page = await open(context, sample);
    await click(page, "#theme");
    assert.equal(
      await page.$eval("body", (body) => getComputedStyle(body).backgroundColor),
      "rgb(17, 20, 26)",
    );
  });

  test("a comparison ranks the changes, with each run of both sides", async (context) => {
    const sides = [
      ...Array(5).fill(profileOf("decode")),
      "--to",
      ...Array(5).fill(profileOf("slower_decode")),
    ];
    assert.throws(
      () => run("layerprof", "compare", ...sides, "--format=html", "-o", "compared.html"),
      { status: 1 },
    );
    const page = await open(context, `${folder}/compared.html`);
    assert.match(
      await text(page, "#headlines"),
      /^Regression in decode\/block\[\*\]\/attention: \+50.0 %/,
    );
    assert.match(
      await text(page, "#headlines li"),
      /Base: .*\/decode.json and 4 more \(page_program; .*\nNew: .*slower_decode.json/,
    );
    const printed = spawnSync(`${root}/build/test/layerprof`, ["compare", ...sides]).stdout;
    assert.equal(await text(page, "#rest-count"), /Not listed: (.*)\./.exec(printed)[1]);
    const rows = await page.$$eval("#news tbody tr", (all) =>
      all.map((row) => [...row.cells].map((cell) => cell.firstChild?.textContent)),
    );
    const attention = rows.find(([label]) => label === "decode/block[*]/attention");
    assert.deepEqual(attention.slice(1, 6), ["+50.0 %", "+641 us", "slower", "1.28 ms", "1.92 ms"]);
    assert.equal((await boxes(page, "#news circle")).length, 10 * rows.length);
  });
}

inEachBrowser(testTablesAndCharts, testAnswers, testInputs);
