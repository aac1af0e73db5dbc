import "./editor.css";
import { useQuery } from "@tanstack/react-query";
import { Workflow } from "lucide-react";
import { useMemo, useState } from "react";
import { Link } from "wouter";
import { call } from "../api/call";
import { useRead } from "../api/hooks";
import { useParam } from "../parts/address";
import { Empty } from "../parts/Empty";
import { Loaded } from "../parts/Loaded";
import { Screen } from "../parts/Screen";
import { keyOf, loadDraft, titleOf, type Base, type Origin } from "./drafts";
import { Start } from "./Start";
import { Workbench } from "./Workbench";

export default function Editor() {
  const known = useRead("repositories", {});
  const roots = known.data?.roots ?? [];
  const [repo, setRepo] = useParam("repo", roots[0]);
  const [file] = useParam("file");
  const [blueprint] = useParam("blueprint");
  const [fresh] = useParam("new");
  const origin = useMemo(() => ({ repo, file, blueprint }), [repo, file, blueprint]);
  if (repo === "") {
    return (
      <Screen title="Pipelines">
        <Loaded query={known}>
          {() => (
            <Empty title="No repository is known" Icon={Workflow}>
              <p>
                A pipeline works in one. Run <code>delegate ui</code> inside a git repository.
              </p>
            </Empty>
          )}
        </Loaded>
      </Screen>
    );
  }
  return file || blueprint || fresh ? <Opening key={keyOf(origin)} origin={origin} /> : <Start {...{ repo, roots }} onRepo={setRepo} />;
}

async function open({ repo, file, blueprint }: Origin): Promise<Base> {
  if (file) {
    return call("open_plan", { repo, path: file });
  }
  const text = blueprint ? (await call("blueprints", {})).find(({ name }) => name === blueprint)?.plan : "";
  if (text === undefined) {
    throw new Error(`There is no blueprint ${blueprint}; choose one from the list.`);
  }
  return { text, version: "" };
}

function Opening({ origin }: { origin: Origin }) {
  const once = { gcTime: 0, refetchOnWindowFocus: false, refetchOnReconnect: false };
  const opened = useQuery({ queryKey: [keyOf(origin)], queryFn: () => open(origin), ...once });
  const [hasDraft] = useState(() => loadDraft(keyOf(origin)) !== undefined);
  // Unsaved work opens even if its file has gone.
  const base = opened.data ?? (opened.error && hasDraft ? { text: "", version: "" } : undefined);
  return base ? (
    <Workbench origin={origin} opened={base} />
  ) : (
    <Screen title={titleOf(origin)} bar={<Link href="/pipelines">All pipelines</Link>}>
      <Loaded query={opened}>{() => null}</Loaded>
    </Screen>
  );
}
