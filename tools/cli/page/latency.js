// The histogram of the selected row's calls.
import { counted, duration, rangeOf, sum, svg } from "./format.js";
import { labelAt, plain, plot } from "./plot.js";

/** @typedef {{lead: string, text: string, calls: Histogram, deadlineNs?: number}} Latency */

/** @type {(node: RowNode) => RowNode[]} */
const timedOnDevice = (node) =>
  node.row.deviceCalls ? [node] : node.children.flatMap(timedOnDevice);

/** @type {(node: RowNode, lead: string) => Latency} */
function onHost({ row }, lead) {
  const [p50, p99] = row.hostPercentilesNs?.map(duration) ?? [];
  const isMany = sum((row.hostCalls ?? []).map(([, calls]) => calls)) >= 100;
  const text = p50 ? `Median ${p50}, ${isMany ? "p99" : "max"} ${p99}.` : "";
  return { lead, text, calls: row.hostCalls ?? [], deadlineNs: row.deadlineNs };
}

/**
 * A launch says nothing of how long the GPU took, so its time never stands for a layer's.
 * @type {(node: RowNode, isByDevice: boolean) => Latency}
 */
export function latencyOf(node, isByDevice) {
  const { row } = node;
  const [hostNs] = row.hostPercentilesNs ?? [0];
  const { deviceMeanNs = 0, deviceP99Ns } = row;
  if (deviceMeanNs === 0) return onHost(node, isByDevice ? "Host time of " : "Time of ");

  const onDevice = `GPU mean ${duration(deviceMeanNs)}${deviceP99Ns ? `, p99 ${duration(deviceP99Ns)}` : ""}.`;
  const waitsForDevice = row.isStep && (hostNs >= deviceMeanNs || row.deadlineNs);
  if (row.hostCalls && (waitsForDevice || (!isByDevice && hostNs >= deviceMeanNs))) {
    const latency = onHost(node, "Host time of ");
    return { ...latency, text: `${latency.text} ${onDevice}` };
  }
  const text = hostNs === 0 ? onDevice : `${onDevice} The host's median is ${duration(hostNs)}.`;
  const [largest] = timedOnDevice(node).sort((a, b) => b.row.ns - a.row.ns);
  const lead = "GPU time of ";
  if (largest === undefined)
    return { lead, text: `${text} Only kernels have histograms.`, calls: [] };
  const calls = largest.row.deviceCalls ?? [];
  if (largest === node) return { lead, text, calls };
  return {
    lead,
    text: `${text} The histogram is of its largest part, ${largest.name}.`,
    calls,
  };
}

/** @type {(latency: Latency, width: number) => Element[]} */
export function histogram({ calls, deadlineNs }, width) {
  if (calls.length === 0) return [];
  const buckets = calls.map(([ns, count]) => ({ ns: Math.max(ns, 1), count }));
  const [low, high] = rangeOf(buckets.map(({ ns }) => ns).concat(deadlineNs ?? []));
  const [, most] = rangeOf(buckets.map(({ count }) => count));
  const { chart, x, y, top, bottom } = plot(
    "How many calls took how long",
    { width, height: 96 },
    { low: low / 1.2, high: high * 1.2, isLog: true, format: duration },
    { low: 0, high: Math.max(most, 5), format: plain },
  );
  for (const { ns, count } of buckets) {
    // A single slow call is the one to see, so no bar is under two pixels.
    const [wide, tall] = [Math.max(x(ns * 1.03) - x(ns), 2), Math.max(bottom - y(count), 2)];
    const look = { class: ns > (deadlineNs ?? Infinity) ? "mark late" : "mark" };
    const place = { x: x(ns) - wide / 2, y: bottom - tall, width: wide, height: tall };
    const title = svg("title", {}, `${counted(count, "call")} of about ${duration(ns)}`);
    chart.append(svg("rect", { ...look, ...place }, title));
  }
  if (deadlineNs === undefined) return [chart];
  const at = x(deadlineNs);
  chart.append(
    svg("line", { class: "limit", x1: at, x2: at, y1: top - 10, y2: bottom }),
    labelAt(`deadline ${duration(deadlineNs)}`, at, top - 2, width),
  );
  return [chart];
}
