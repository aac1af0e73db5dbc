import { Play } from "lucide-react";
import { useRead, type useChange } from "../api/hooks";
import { Button } from "../parts/Button";
import { Dialog } from "../parts/Dialog";
import { Choice, Field } from "../parts/Field";
import { plural } from "../parts/format";
import { Loaded } from "../parts/Loaded";
import { Notice, Problem, Warnings } from "../parts/Notice";
import { Choices } from "./Choices";
import { requestFor, useOrder, useSettled } from "./order";
import { placeName } from "./places";
import { Trust } from "./Trust";

const kinds = [["task", "One task"], ["backlog", "Backlog"]] as const;

interface Props {
  /** The repository that the board is showing, if only one. */
  preferred: string;
  /** It is the board's, so that its end is told of even if this has been closed. */
  start: ReturnType<typeof useChange<"startWork">>;
  onClose: () => void;
  onStarted: () => void;
}

export function Start({ preferred, start, onClose, onStarted }: Props) {
  const [order, change, forget] = useOrder();
  const repositories = useRead("repositories", {});
  const roots = repositories.data?.roots ?? [];
  const repo = [order.repo, preferred, ...roots].find((root) => roots.includes(root)) ?? "";
  const choices = useRead("startChoices", { repo }, { live: "state", enabled: repo !== "" });
  // A name that the config has lost since it was chosen could not be seen, or taken back.
  const offered = (name: string) => choices.data?.agents?.some((agent) => agent.name === name);
  const request = requestFor({ ...order, repo, agents: order.agents.filter(offered), reviewers: order.reviewers.filter(offered) });
  const ready = choices.data?.untrusted === null && order.text.trim() !== "";
  const settled = useSettled(request);
  const rehearses = ready && settled.text.trim() !== "" && settled.repo === repo;
  const dryRun = useRead("previewWork", settled, { keep: true, enabled: rehearses });
  const preview = rehearses ? dryRun : undefined;
  const submit = () => {
    if (ready && !start.isPending) {
      const done = () => {
        forget();
        onStarted();
      };
      start.mutateAsync(request).then(done, () => undefined);
    }
  };
  const failure = JSON.stringify(start.variables) === JSON.stringify(request) ? start.error : null;
  const kind = order.backlog ? "backlog" : "task";
  return (
    <Dialog title="New work" onClose={onClose}>
      <div
        className="board-start"
        onKeyDown={(event) => {
          if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
            event.preventDefault();
            submit();
          }
        }}
      >
        <div className="row wrap">
          <Choice label="Kind" options={kinds} value={kind} onChange={(to) => change({ backlog: to === "backlog" })} />
          <span className="grow" />
          {roots.length > 0 && (
            <select aria-label="In repository" title={repo} value={repo} onChange={(event) => change({ repo: event.target.value })}>
              {roots.map((root) => (
                <option key={root} value={root}>
                  {placeName(root, roots)}
                </option>
              ))}
            </select>
          )}
        </div>
        <Field label={order.backlog ? "Markdown list" : "Task"}>
          <textarea
            data-focus
            className="board-text"
            readOnly={start.isPending}
            placeholder={order.backlog ? "- [ ] Fix the flaky test\n- [ ] Add a --json flag" : "What to do. The agent knows nothing else."}
            value={order.text}
            onChange={(event) => change({ repo, text: event.target.value })}
          />
        </Field>
        {settled.backlog && preview?.data?.titles && <Found titles={preview.data.titles} />}
        <Problem error={repositories.error} />
        {repositories.data && roots.length === 0 && (
          <Notice tone="warn">
            Work needs a git repository, and none is known yet. Run <code>delegate ui</code> inside one.
          </Notice>
        )}
        {repo && (
          <Loaded query={choices}>
            {(found) =>
              found.untrusted ? <Trust repo={repo} config={found.untrusted} /> : <Choices choices={found} order={order} change={change} />
            }
          </Loaded>
        )}
        <div className="stack board-submit">
          <div className="stack board-warnings">
            <Problem error={failure ?? preview?.error ?? null} />
            <Warnings list={preview?.data?.warnings} />
          </div>
          <div className="row">
            <span className="grow" />
            <Button onClick={onClose}>Close</Button>
            <Button look="main" Icon={Play} hint="Ctrl+Enter" busy={start.isPending} disabled={!ready} onClick={submit}>
              Start
            </Button>
          </div>
        </div>
      </div>
    </Dialog>
  );
}

function Found({ titles }: { titles: string[] }) {
  return (
    <section aria-label="Items found">
      <h3>{plural(titles.length, "item")} to start</h3>
      <ol className="board-items">
        {titles.map((title, i) => (
          <li key={i}>{title}</li>
        ))}
      </ol>
    </section>
  );
}
