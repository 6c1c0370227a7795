// What html.cpp writes into the page. Null is unknown.

interface Layer {
  name: string;
  parent: number; // its position, always before this one; -1 at the top
  op: string;
  calls: number;
  totalNs: number;
  selfNs: number;
  meanNs: number | null;
  p50Ns: number | null;
  p99Ns: number | null;
  deviceNs: number | null;
  params: number | null;
  macs: number | null; // for each call
  gflops: number | null;
  intensity: number | null;
  headroomNs: number | null;
  histogram: [ns: number, calls: number][];
}

interface Roof {
  name: string;
  gflops: number;
  gbps: number;
}

interface Pool {
  name: string;
  peakBytes: number;
  points: [ns: number, bytes: number][];
}

interface Finding {
  isWarning: boolean;
  message: string;
  evidence: string;
  atStakeNs: number;
  suggestion: string;
}

interface Profile {
  title: string;
  headlines: string[];
  notes: string[];
  environment: { key: string; value: string }[];
  findings: Finding[];
  layers: Layer[];
  roofs: Roof[];
  pools: Pool[];
}

// What model.js makes of a layer.
interface LayerNode {
  layer: Layer;
  id: number;
  depth: number;
  parent: LayerNode | null;
  children: LayerNode[];
  isOpen: boolean;
}
