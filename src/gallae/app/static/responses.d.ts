// tools/page_types.py writes this from the routes' answers.

export type AgreementView = {
  share: number;
  alpha: number | null;
  words: string[];
  confusions: [string[], number][];
};
export type AssistanceView = {
  service: LlmService | null;
  asking: boolean;
  doing: string | null;
  done: number | null;
  problems: string[];
  stored: boolean;
  words: string[];
  accuracies: NamedAccuracy[];
};
export type Card = {
  id: number;
  number: number;
  place: string | null;
  text: string;
  label: number | null;
  version: number;
  skipped: boolean;
  labels: number[];
  guessed: number[];
  guess: number | null;
  confidence: number;
  unfamiliar: boolean;
  answered: number[] | null;
  unclaimed: number[] | null;
  choice: Choice;
  left_out: number;
  clues: string[];
  guesses: ClassChance[];
  parts: WordShare[];
};
export type CaseView = {
  id: number;
  number: number;
  place: string | null;
  text: string;
  label: number | null;
  version: number;
  skipped: boolean;
  labels: number[];
  guessed: number[];
  guess: number | null;
  confidence: number;
  unfamiliar: boolean;
  answered: number[] | null;
  unclaimed: number[] | null;
  votes: Record<string, number[]>;
  notes: Record<string, string>;
};
export type ChangeView = {
  id: number;
  tab: string;
  kind: string;
  name: string | null;
  into: string | null;
  count: number;
  row: number | null;
  choice: Choice | null;
};
export type CheckView = {
  held_out: number | null;
  top_level: LevelScore | null;
  goals: GoalView[];
  review: number | null;
  doubtful: number;
  pairs: ConfusedPair[];
  classes: ClassRecall[];
  warnings: string[];
  models: StoredModelView[];
};
export type Choice = "file" | "sample" | "suggestion" | "search" | "review" | "group" | "bulk";
export type ClassChance = {
  id: number;
  confidence: number;
};
export type ClassRecall = {
  label: number;
  found: number;
};
export type ClassView = {
  id: number;
  parent: number | null;
  name: string;
  label: string;
  description: string;
  depth: number;
  leaf: boolean;
  own: number;
  total: number;
  version: number;
  theme: boolean;
  tone: number | null;
};
export type CodedClass = {
  id: number;
  name: string;
  label: string;
  description: string;
  leaf: boolean;
  parent: number | null;
  theme: boolean;
  tone: number | null;
};
export type CoderRow = {
  id: number;
  ticket: string;
  number: number;
  text: string;
  left_out: number;
  classes: number[] | null;
  skipped: boolean;
  note: string;
};
export type CoderState = {
  tick: number;
  project: string;
  name: string;
  rows: number;
  labelled: number;
  own: number;
  coding: "one" | "themes" | "tones";
  classes: CodedClass[];
  recent: CoderRow[];
};
export type CoderUpdate = {
  state: CoderState;
  card: CoderRow | null;
};
export type ColumnView = {
  name: string;
  role: "" | "text" | "label" | "time" | "use";
  cells: string[];
};
export type CommandLines = {
  commands: string[];
};
export type ConfusedPair = {
  label: number;
  guess: number;
  count: number;
};
export type DownloadName = {
  name: string;
};
export type DraftView = {
  parts: PartView[];
  shown: number;
  columns: ColumnView[];
  candidates: string[];
  date_orders: Record<string, string>;
  date_order: string | null;
  is_plain_text: boolean;
  encoding: string | null;
  separator: string | null;
  rereading: boolean;
  as_new: boolean;
  problem: string | null;
  effects: ImportEffects | null;
  cautions: string[];
  notes: string[];
};
export type EstimateView = {
  accuracy: number;
  low: number;
  high: number;
  basis: string;
  source: string;
};
export type FileView = {
  id: number;
  name: string;
  sheet: string | null;
  book: number;
  rows: number;
  labelled: number;
  text: string[];
  label: string[];
  use: string[];
  time: string | null;
};
export type GoalView = {
  goal: number;
  accuracy: number | null;
  met: boolean;
  review: number | null;
};
export type GroupView = {
  id: number;
  name: string;
  wanted: boolean;
  size: number;
  phrases: string[];
  examples: RowView[];
  ticked: number[];
  proposal: [string, string] | null;
};
export type GroupsView = {
  parent: number | null;
  groups: GroupView[];
};
export type Home = {
  projects: ProjectLink[];
  start: string | null;
  folder: string;
  limit: number;
};
export type ImportEffects = {
  added: number;
  labelled: number;
  matched: number;
  updated: number;
  outdated: number;
  dropped: number;
  disputed: number;
  new_classes: string[];
};
export type Imported = {
  project: string;
  screen: string;
  effects: ImportEffects;
};
export type Invitation = {
  name: string;
  link: string;
};
export type LearningView = {
  busy: boolean;
  paused: boolean;
  problem: string | null;
};
export type LevelScore = {
  name: string;
  accuracy: number;
};
export type LlmPlan = {
  sentences: string[];
};
export type LlmService = {
  url: string;
  name: string;
  rows: number;
};
export type LlmSettings = {
  service: LlmService | null;
};
export type ModelView = {
  id: number;
  labels: number;
  pinned: boolean;
  validated: boolean;
  skewed: boolean;
  guessed: boolean;
  estimate: EstimateView | null;
  withheld: string | null;
  rows_wanted: number;
  advice: string;
  enough: boolean;
};
export type NamedAccuracy = {
  name: string;
  accuracy: number;
  low: number;
  high: number;
};
export type PartView = {
  name: string;
  sheet: string | null;
  included: boolean;
  rows: number;
  problem: string | null;
};
export type PersonView = {
  name: string;
  linked: boolean;
  labelled: number;
  skipped: number;
  agreement: number | null;
};
export type ProjectLink = {
  id: string;
  name: string;
  rows: number;
  labelled: number;
  changed: number;
  problem: string | null;
};
export type ProjectState = {
  tick: number;
  name: string;
  path: string;
  rows: number;
  labelled: number;
  skipped: number;
  disputed: number;
  files: FileView[];
  classes: ClassView[];
  coding: "one" | "themes" | "tones";
  none_class: number | null;
  groups: number;
  recent: RowView[];
  change: ChangeView | null;
  own_change: ChangeView | null;
  own_label: ChangeView | null;
  goal: number;
  model: ModelView | null;
  curve: [number, number][];
  learning: LearningView;
  assistance: AssistanceView;
  new_topics: string[];
};
export type Proof = {
  proof: string;
};
export type RowPage = {
  count: number;
  labelled: number;
  digest: string;
  rows: RowView[];
};
export type RowView = {
  id: number;
  number: number;
  place: string | null;
  text: string;
  label: number | null;
  version: number;
  skipped: boolean;
  labels: number[];
  guessed: number[];
  guess: number | null;
  confidence: number;
  unfamiliar: boolean;
  answered: number[] | null;
  unclaimed: number[] | null;
};
export type StoredModelView = {
  id: number;
  created: number;
  labels: number;
  accuracy: number | null;
};
export type TaskStarted = {
  task: string;
};
export type TaskView = {
  finished: boolean;
  cancelled: boolean;
  doing: string | null;
  done: number | null;
  problem: string | null;
  warnings: string[];
  result: Uploaded | DraftView | Imported | DownloadName | TrendView | null;
};
export type TeamView = {
  origin: string | null;
  overlap: number;
  people: PersonView[];
  agreement: AgreementView | null;
  disputed: number;
  flagged: number;
  cases: CaseView[];
};
export type TopicView = {
  name: string;
  blank: number;
  made: number | null;
};
export type TrendView = {
  id: string;
  html: string;
  titles: Record<string, string>;
  unit: string | null;
  columns: string[];
  by: string[];
  scores: string[];
  topics: TopicView[];
};
export type TriedText = {
  answer: Record<string, any>;
};
export type Updated = {
  state: ProjectState;
  change: ChangeView | null;
  card: Card | null;
};
export type Uploaded = {
  draft: string | null;
  known: ProjectLink | null;
};
export type WordShare = {
  source: string;
  text: string;
  start: number;
  end: number;
  share: number;
};
