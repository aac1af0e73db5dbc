import { FileText, FolderOpen, PencilLine, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { Link, useLocation } from "wouter";
import { call } from "../api/call";
import { useRead } from "../api/hooks";
import { Ask } from "../parts/Ask";
import { Button } from "../parts/Button";
import { baseName, visible } from "../parts/format";
import { Loaded } from "../parts/Loaded";
import { Screen } from "../parts/Screen";
import { addressOf, allDrafts, keyOf, titleOf, type Origin } from "./drafts";
import { NameDialog } from "./NameDialog";

/** What an edit can start from. */
export function Start({ repo, roots, onRepo }: { repo: string; roots: string[]; onRepo: (repo: string) => void }) {
  const [, go] = useLocation();
  const plans = useRead("plans", { repo, path: "" });
  const blueprints = useRead("blueprints", {});
  const [opening, setOpening] = useState(false);
  const [discarding, setDiscarding] = useState<Origin>();
  const drafts = allDrafts();
  const address = (file: string, blueprint = "") => addressOf({ repo, file, blueprint });
  const open = async (path: string) => go(address((await call("open_plan", { repo, path })).path));
  const discard = (origin: Origin) => {
    localStorage.removeItem(keyOf(origin));
    setDiscarding(undefined);
  };
  const bar = (
    <>
      <select className="editor-repo" aria-label="Repository" value={repo} onChange={(event) => onRepo(event.target.value)}>
        {[...new Set([...roots, repo])].map((root) => (
          <option key={root} value={root}>
            {roots.some((other) => other !== root && baseName(other) === baseName(root)) ? root : baseName(root)}
          </option>
        ))}
      </select>
      <Button Icon={FolderOpen} onClick={() => setOpening(true)} children="Open a path" />
      <Link className="button main" href={address("")}>
        <Plus /> New pipeline
      </Link>
    </>
  );
  return (
    <Screen title="Pipelines" bar={bar}>
      {drafts.length > 0 && (
        <section className="stack" aria-label="Unsaved">
          <h2>Unsaved</h2>
          <div className="editor-list panel">
            {drafts.map(({ origin }) => (
              <div key={keyOf(origin)} className="row">
                <Link href={addressOf(origin)} className="row grow">
                  <PencilLine className="toned" data-tone="warn" />
                  <strong className="cut">{titleOf(origin)}</strong>
                  <span className="dim cut grow">{baseName(origin.repo)}</span>
                </Link>
                <Button look="quiet" Icon={Trash2} aria-label={`Discard ${titleOf(origin)}`} onClick={() => setDiscarding(origin)} />
              </div>
            ))}
          </div>
        </section>
      )}
      <section className="stack" aria-label="Plan files">
        <h2>Plan files</h2>
        <Loaded query={plans}>
          {(found) => (
            <div className="editor-list panel">
              {found.length === 0 && <p className="dim">{baseName(repo)} has no plan yet. Start from a blueprint, or from nothing.</p>}
              {found.map(({ path, about }) => (
                <Link key={path} href={address(path)} className="row">
                  <FileText className="dim" />
                  <strong className="cut">{visible(path)}</strong>
                  <span className="dim cut grow">{about}</span>
                </Link>
              ))}
            </div>
          )}
        </Loaded>
      </section>
      <section className="stack" aria-label="Blueprints">
        <h2>Blueprints</h2>
        <div className="editor-cards">
          <Loaded query={blueprints}>
            {(all) =>
              all.map(({ name, description }) => (
                <Link key={name} href={address("", name)} className="panel">
                  <strong>{name}</strong>
                  <span className="dim">{description}</span>
                </Link>
              ))
            }
          </Loaded>
        </div>
      </section>
      {opening && (
        <NameDialog
          title="Open a plan"
          label="Path"
          help={`From the root of ${repo}. The list leaves out files that git ignores.`}
          action="Open"
          onName={open}
          onClose={() => setOpening(false)}
        />
      )}
      {discarding && (
        <Ask title="Discard these edits?" verb="Discard" danger onGo={() => discard(discarding)} onClose={() => setDiscarding(undefined)}>
          <p className="prose">What was not saved of {titleOf(discarding)} will be lost.</p>
        </Ask>
      )}
    </Screen>
  );
}
