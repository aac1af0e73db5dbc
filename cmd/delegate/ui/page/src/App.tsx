import { ChartColumn, Keyboard, ListTodo, Radio, SunMoon, Workflow } from "lucide-react";
import { lazy, Suspense, useState } from "react";
import { Link, Route, Switch, useLocation } from "wouter";
import { useTrouble } from "./api/feed";
import Board from "./board/Board";
import icon from "./icon.svg";
import { Button } from "./parts/Button";
import { Empty } from "./parts/Empty";
import { KeyHelp, useKeys } from "./parts/keys";
import { Boundary, Spinner } from "./parts/Loaded";
import { Missed } from "./parts/Missed";
import { Notice, Sentence } from "./parts/Notice";
import { switchTheme } from "./theme";

const Review = lazy(() => import("./review/Review"));
const Live = lazy(() => import("./live/Live"));
const Editor = lazy(() => import("./editor/Editor"));
const Usage = lazy(() => import("./usage/Usage"));

const screens = [
  { path: "/", name: "Board", Icon: ListTodo, holds: /^\/($|new|review)/ },
  { path: "/live", name: "Live", Icon: Radio, holds: /^\/live/ },
  { path: "/pipelines", name: "Pipelines", Icon: Workflow, holds: /^\/pipelines/ },
  { path: "/usage", name: "Usage", Icon: ChartColumn, holds: /^\/usage/ },
];

function Trouble() {
  const trouble = useTrouble();
  return (
    trouble && (
      <Notice tone="bad">
        <strong>This page is out of date.</strong> <Sentence text={trouble.message} />
      </Notice>
    )
  );
}

export function App() {
  const [path, go] = useLocation();
  const [help, setHelp] = useState(false);
  useKeys([
    ...screens.map((screen, i) => ({ key: String(i + 1), does: `Go to ${screen.name}`, run: () => go(screen.path) })),
    { key: "?", does: "Show these keys", run: () => setHelp(true) },
  ]);
  return (
    <>
      <header className="top">
        <Link href="/" className="brand">
          <img src={icon} alt="" width={18} height={18} />
          <span className="wide-only">delegate</span>
        </Link>
        <nav aria-label="Screens">
          {screens.map(({ path: href, name, Icon, holds }) => (
            <Link key={href} href={href} aria-current={holds.test(path) ? "page" : undefined}>
              <Icon className="wide-only" />
              {name}
            </Link>
          ))}
        </nav>
        <Button look="quiet" className="wide-only" Icon={Keyboard} aria-label="Keys" onClick={() => setHelp(true)} />
        <Button look="quiet" Icon={SunMoon} aria-label="Switch between light and dark" onClick={switchTheme} />
      </header>
      <Trouble />
      <Missed />
      <main>
        <Boundary resetOn={path}>
          <Suspense fallback={<Spinner centered />}>
            <Switch>
              <Route path="/" component={Board} />
              <Route path="/new" component={Board} />
              <Route path="/review/:id" component={Review} />
              <Route path="/live/:id?" component={Live} />
              <Route path="/pipelines" component={Editor} />
              <Route path="/usage" component={Usage} />
              <Route>
                <Empty title="There is no such screen">
                  <Link href="/">Go to the board</Link>
                </Empty>
              </Route>
            </Switch>
          </Suspense>
        </Boundary>
      </main>
      {help && <KeyHelp onClose={() => setHelp(false)} />}
    </>
  );
}
