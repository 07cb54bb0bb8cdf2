// The parts of the API's JSON that the pages read. docs/api.md describes them.

type State = "queued" | "running" | "waiting" | "succeeded" | "needs_review" | "failed" | "cancelled";
/** A batch's repository has two states more than a job. */
type RepoState = State | "pending" | "skipped";
type Verdict = "" | "green" | "unchecked" | "no_worse" | "suspect" | "red";
type Counts = Partial<Record<RepoState, number>>;

interface Usage { requests: number; input_tokens: number; output_tokens: number }
interface ModelUsage extends Usage { model: string }
interface Wait { kind: string; detail: string }
interface Finding { kind: string; subject: string; detail: string }
interface FileChange { path: string; status: string; added: number; deleted: number }
interface Check { command: string; passed: boolean; seconds: number; required?: boolean; fails_on_base?: boolean }

interface Tests {
  run: number; skipped: number;
  failing?: string[]; fixed?: string[]; added?: string[]; changed?: string[];
  added_fail_on_base?: boolean;
}

interface Coverage { changed: number; covered: number; uncovered?: string[] }

interface Evidence {
  tree: string; checks: Check[] | null; tests?: Tests; coverage?: Coverage;
  linters_not_run?: string[]; dependencies_added?: string[]; notes?: string[];
}

interface Judgement { verdict: Verdict; findings?: Finding[]; evidence?: Evidence }

interface Spec {
  repo: string; request: string; background?: string; title?: string; run?: string; checks?: string[]; config?: string;
  profile?: string; model?: string; pool?: string; batch?: string; hold?: boolean; deliver?: string; publishes?: string;
  head?: string; keeps?: string; each?: string; each_check?: string; tries?: number; continues?: string; part?: { job: string; name: string };
}

interface Job extends Judgement {
  id: string; state: State; reason: string; detail: string; answer: string; question: string; question_number?: number;
  base: { branch: string; commit: string };
  delivery: { kind: string; branch: string; commit: string; url: string; transcript?: string } | null;
  attempts: number; usage: Usage; usage_by_model?: ModelUsage[]; skipped?: string; title?: string; files?: FileChange[];
  waits_for?: Wait; spec: Spec; retry_of?: string; created: string; ended?: string;
}

interface ListedJob {
  id: string; state: State; reason: string; verdict: Verdict; headline: string; detail: string; cause?: string; keeps?: string;
  waits_for?: Wait; progress?: Progress; skipped?: string; repo: string; batch?: string; created: string; ended?: string;
}

interface Progress { total: number; ended: number; left_out: number; counts: Counts }
interface Part { name: string; job: string; state: State; verdict: Verdict; left_out?: string; detail?: string }
interface PartList { state: State; progress: Progress; found: number; parts: Part[] }

interface JobList { jobs: ListedJob[]; next: string }
interface Period { start: string; jobs: Counts; input_tokens: number; output_tokens: number }

interface Call { id: string; name: string; args: Record<string, unknown>; reason?: string; problem?: string }

interface AgentEvent {
  kind: string; text?: string; reasoning?: string; calls?: Call[]; usage?: Usage;
  call_id?: string; tool?: string; failed?: boolean; seconds?: number;
}

interface Entry {
  position: number; clipped?: boolean; time: string; kind: string;
  text?: string; seconds?: number; agent?: AgentEvent; gate?: Judgement;
  guided?: { event?: AgentEvent; subject?: string };
  try?: { number: number; model?: string; ended?: object; last?: boolean }; inherited?: boolean;
}

interface LogPart { entries: Entry[]; more: boolean; state: State }

interface DiffRow { kind: "file" | "note" | "hunk" | "added" | "deleted" | "context"; text: string; old?: number; new?: number; continues?: boolean }
interface DiffPart { rows: DiffRow[]; next: number }

interface RunningWorker {
  id: string; host: string; version: string; started: string; pools: string[]; models: string[];
  concurrency: number; jobs: string[] | null; ready: boolean; problem: string; limited?: boolean; down?: Record<string, string>;
}

interface Pull { url: string; state: string; ci: string; stance?: string; cause?: string; review?: string; conflict?: boolean }
interface JobsPull extends Pull { stance: string; job: string; checked_by: string; looked?: string }

interface BatchRun {
  name: string; run: number; dry_run: boolean; words: string; detail: string; total: number; done: number;
  stances: Record<string, number>; tokens: number; started: string; ended?: string;
}

interface BatchRepo {
  name: string; repo: string; job: string; state: RepoState; skipped: string; reason: string; verdict: Verdict; detail: string;
  no_change?: boolean; parts?: { left_out: number }; waits_for?: Wait; files: number; usage: Usage; held: boolean; ended?: string;
  stance: string; cause: string; digest?: string; change_job: string; change_files: number; pull: Pull | null;
}

interface Batch extends BatchRun { repos: BatchRepo[]; past?: boolean }
interface Merging { name: string; url: string; merged: boolean; stance: string; cause: string; job?: string }
interface MergeReport { repos: Merging[]; stopped?: string }

interface InboxEntry {
  id: string; kind: string; repo: string; title: string; cause: string; next: string; job: string; batch: string; url: string; since: string;
  action: "" | "answer" | "read" | "follow" | "retry" | "merge" | "publish";
}
interface Inbox { entries: InboxEntry[]; total: number; counts: Record<string, number> }

interface Schedule { name: string; cron: string; time_zone: string; next: string; last?: string; result: string }
