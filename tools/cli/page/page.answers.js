// What the page says besides the report's table.
import assert from "node:assert/strict";
import { test } from "node:test";
import { folder, root, run } from "./browser.js";
import {
  boxes,
  click,
  edited,
  layerprof,
  names,
  press,
  profileOf,
  sample,
  showView,
  text,
  texts,
  traceOf,
} from "./page.driver.js";

export function testAnswers(open) {
  test("a page has roofs by default, but never those of another machine", async (context) => {
    const here = profileOf("two_kinds");
    let page = await open(context, here);
    assert.match(await text(page, "#roofline .key"), /^f32, 1 thread/);
    assert.match(await text(page, "[data-key=headroom_ns]"), /Headroom/);
    for (const fact of ["boot", "cpu"]) {
      const other = edited(here, `other_${fact}`, ({ environment }) => (environment[fact] = "7"));
      page = await open(context, other);
      assert.deepEqual(await texts(page, "#roofline .key"), []);
    }
    assert.throws(() => run("layerprof", "html", "other_cpu.json", "--measure-peaks"), /ran on 7/);
  });

  test("a GPU's page has its roof, and the time of the GPU or of the host", async (context) => {
    const page = await open(context, traceOf("torch_llama_h200.json.gz"));
    assert.match(await text(page, "#roofline .key"), /bf16, GPU, memory: .*4.8\d TB\/s/);
    assert.equal(await text(page, "#icicle-heading"), "Where the GPU's time goes");
    const onGpu = await text(page, "#icicle title");
    await click(page, "#by-host");
    assert.equal(await text(page, "#icicle-heading"), "Where the host's time goes");
    assert.notEqual(await text(page, "#icicle title"), onGpu);
  });

  test("a kind of step has its own rows, and a view keeps the selected one", async (context) => {
    const page = await open(context, profileOf("two_kinds"));
    assert.deepEqual(await texts(page, "#wall li"), [
      "prefill 10.0 ms, 43.5 %",
      "decode 13.0 ms, 56.5 %",
    ]);
    await click(page, "#table ::-p-text(embed)");
    await showView(page, "Flat");
    const selected = async () => (await texts(page, "[aria-selected=true] td")).join("|");
    assert.match(await selected(), /^embed.*\|5\|5.00 ms\|/);
    await page.focus("#kind-of-step");
    await press(page, "ArrowDown");
    assert.match(await selected(), /^embed.*\|4\|4.00 ms\|30.8\|/);
    assert.ok(!(await names(page)).includes("prefill"));
    assert.equal(await text(page, "#steps .readout"), "Step 2, the slowest, took 4.00 ms.");
    await showView(page, "By op");
    assert.match(await selected(), /^Gemm/);
  });

  test("a row has the functions inside it, and its wait at barriers", async (context) => {
    const sampled = edited(profileOf("two_kinds"), "sampled", (profile) => {
      profile.environment.sample_period_ns = "100000";
      profile.functions = [
        { name: "expm1f", library: "libm.so.6", instruction: "scalar" },
        { name: "multiply(float*)", library: "engine", instruction: "avx_256" },
      ];
      const embed = profile.tracks[0].paths.findLast(({ name }) => name === "embed");
      embed.samples = [
        { function: 0, samples: 30 },
        { function: 1, samples: 10 },
      ];
      embed.barrier_ticks = 1e6;
    });
    const page = await open(context, sampled);
    await page.select("#kind-of-step", "decode");
    assert.deepEqual(await texts(page, "#functions li"), [
      "75 % expm1f (libm)",
      "25 % multiply (engine)",
    ]);
    await click(page, "#table ::-p-text(embed)");
    assert.match(await text(page, "#latency-text"), /1.00 ms at barriers, 25.0 %/);
    assert.equal((await boxes(page, "#icicle .barrier")).length, 2);
    await page.select("#kind-of-step", "All steps");
    await showView(page, "Functions");
    assert.deepEqual(await names(page), ["expm1f", "multiply"]);
  });

  test("a model's summary has a page, alone or beside a profile", async (context) => {
    const model = `${root}/tests/data/onnx/small_cnn.onnx`;
    const [totals] = layerprof("summary", model).match(/.* parameters, .* MACs\./);
    let page = await open(context, model);
    assert.ok((await texts(page, "#headlines li")).includes(totals));
    assert.equal(await text(page, "#icicle-heading"), "Where the MACs are");
    const profile = model.replace(".onnx", ".profile.json.gz");
    layerprof("html", profile, "--model", model, "-o", "joined.html");
    page = await open(context, `${folder}/joined.html`);
    await showView(page, "Model");
    assert.ok((await texts(page, "#notes li")).includes(totals));
  });

  test("the columns that matter fit, and a button brings the others", async (context) => {
    for (const profile of [sample, profileOf("decode"), traceOf("torch_llama_h200.json.gz")]) {
      const page = await open(context, profile);
      const overflow = () => page.$eval("#table", (view) => view.scrollWidth - view.clientWidth);
      assert.equal(await overflow(), 0);
      assert.equal(
        (await boxes(page, "[data-key=roof_percent], [data-key=headroom_ns]")).length,
        2,
      );
      await click(page, "#more-columns");
      assert.ok((await overflow()) > 0);
    }
  });

  test("no label of the roofline covers a dot", async (context) => {
    const page = await open(context, traceOf("torch_llama_h200.json.gz"));
    const [labels, dots] = [
      await boxes(page, "#roofline .label"),
      await boxes(page, "#roofline circle"),
    ];
    const covers = (label, { x, y, width }) =>
      label.left < x + width / 2 &&
      x + width / 2 < label.right &&
      label.top < y + width / 2 &&
      y + width / 2 < label.bottom;
    assert.ok(labels.length > 1);
    assert.ok(labels.every((label) => !dots.some((dot) => covers(label, dot))));
  });

  test("advice on a family of rows leads to one of them", async (context) => {
    const page = await open(context, profileOf("decode"));
    const lines = await page.$$eval("#findings details > .faint", (all) =>
      all.map((line) => [line.textContent, line.querySelector(".link") !== null]),
    );
    const ofRows = lines.filter(([line]) => line.startsWith("decode"));
    assert.ok(ofRows.some(([line]) => line.includes("(and 31 like it)")));
    assert.deepEqual(
      ofRows.filter(([, isLink]) => !isLink),
      [],
    );
  });
}
