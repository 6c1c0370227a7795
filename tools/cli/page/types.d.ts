// The data that tools/cli/html/*.cpp put into the pages.

interface Profile {
  title: string;
  headlines: Note[];
  /** What was lost, misused or left out. */
  warnings: Note[];
  environment: { key: string; value: string }[];
  findings: Finding[];
  /** The whole run, whose label is empty, and each kind of step. Each table has a line of its own. */
  selections: { label: string; views: { title: string; table: number }[] }[];
  wall: { name: string; ns: number; isStep: boolean }[];
  steps: Steps[];
  pools: Pool[];
  misses: { count: number; listed: Miss[] };
  /** Whether the user's own scopes recorded it. */
  isOwn: boolean;
  /** Nothing was run. */
  isModelAlone?: true;
}

interface Steps {
  label: string;
  count: number;
  /** The trace has dropped those before it. */
  firstHeld: number;
  /** 0 if there is none. */
  deadlineNs: number;
  points: [number: number, ns: number][];
}

/** Positions among the tables, and in that table's `rows`. */
interface Link {
  table: number;
  row: number;
}

type Follow = (link: Link) => void;

interface Note {
  /** Stays the same when the text is rewritten. */
  rule: string;
  text: string;
}

interface Finding {
  rule: string;
  isWarning: boolean;
  message: string;
  evidence: { name: string; rest: string; link: Link | null }[];
  /** 0 if it is not known. */
  savingNs: number;
  suggestion: string;
}

/** What a table's shares go by. */
type Measure = "host" | "gpu" | "samples" | "macs";

interface Table {
  title: string;
  isNested: boolean;
  measure: Measure;
  /** The first has the names. */
  columns: Column[];
  /** Parents come before their children. */
  rows: Row[];
  roofs: { name: string; gflops: number; gbps: number }[];
  notes: Note[];
}

interface Column {
  /** Its heading in CSV. */
  key: string;
  title: string;
  /** For each row. A column of text has no values. */
  texts: string[];
  values?: (number | null)[];
}

type Histogram = [ns: number, calls: number][];

interface Row {
  depth: number;
  /** The time that the table goes by: total in a tree, and otherwise self. */
  ns: number;
  percent: number | null;
  /** The same on the GPU, whichever the table goes by. */
  deviceNs?: number;
  /** The same on the host, if the table goes by the GPU. */
  hostNs?: number;
  /** Of a model's row. */
  macs?: number;
  barrierNs?: number;
  functions?: {
    samples: number;
    instructions: string;
    largest: { name: string; library: string; samples: number }[];
  };
  /** The part of the host's time that ran beside its parent. */
  concurrentNs?: number;
  isStep?: true;
  /** Its share is of another whole than the main rows'. The first such row has a heading. */
  isApart?: true;
  heading?: string;
  /** Only a kernel has one. */
  wholeName?: string;
  marks?: string;
  note?: string;
  deadlineNs?: number;
  hostCalls?: Histogram;
  hostPercentilesNs?: [p50: number, p99: number];
  deviceCalls?: Histogram;
  deviceMeanNs?: number;
  deviceP99Ns?: number;
}

/** The innermost call at some time. Its path is empty outside any scope. */
interface Moment {
  ns: number;
  path: string;
  link: Link | null;
}

interface Pool {
  name: string;
  peakBytes: number;
  endNs: number;
  /** The trace has dropped the samples before this. */
  wholeSinceNs: number | null;
  points: (Moment & { bytes: number })[];
  /** On the thread that used it most, wherever that changes. */
  running: Moment[];
}

interface Miss {
  path: string;
  number: number;
  ns: number;
  deadlineNs: number;
  culprits: { path: string; ns: number; usualNs: number; link: Link | null }[];
}

interface Comparison {
  conclusion: string;
  method: string;
  /** Counts the rows that are no news. */
  rest: string;
  /** The files and the build of the base, and of the new. */
  sides: string[];
  changes: Change[];
}

interface Change {
  label: string;
  rows: number;
  isOnDevice: boolean;
  isNews: boolean;
  isRegression: boolean;
  /** The base, and the new. A side that lacks the row has no runs. */
  sides: { usualNs: number; runsNs: number[] }[];
  change: string;
  verdict: string;
  evidence: string;
  statistic: string;
  /** Empty unless the kernel has changed. */
  kernels: string;
  /** Of MACs, bytes, parameters, allocated bytes and the peak. */
  counts: string[];
}

// What the scripts make of a row.

interface RowNode {
  row: Row;
  /** Its position in the table. */
  id: number;
  name: string;
  path: string;
  parent: RowNode | null;
  children: RowNode[];
  isOpen: boolean;
}

/** How a chart learns of the selected row, and chooses another. */
interface Choice {
  selected: RowNode | null;
  select: (node: RowNode) => void;
  zoom: (node: RowNode | null) => void;
}

interface PlacedColumn {
  column: Column;
  widthPx: number;
  fits: boolean;
}
