import { CircleStop } from "lucide-react";
import { useEffect, useRef } from "react";
import type { Flow, ItemReport } from "../api/types.gen";
import { useParam } from "../parts/address";
import { useKeys } from "../parts/keys";
import { State } from "../parts/State";
import { Confirm } from "./Confirm";
import { cancel } from "./deeds";
import { ReviewLink } from "./ReviewLink";
import { itemStanding } from "./words";

interface Props {
  flow: Flow;
  selected?: ItemReport;
  onSelect: (item: ItemReport) => void;
}

/** A backlog, in its own order, which can be narrowed by state and by words. */
export function Items({ flow, selected, onSelect }: Props) {
  const [only, setOnly] = useParam("state", "", { replace: true });
  const [words, setWords] = useParam("q", "", { replace: true });
  const filter = useRef<HTMLInputElement>(null);
  const current = useRef<HTMLButtonElement>(null);
  const all = (flow.items ?? []).map((item) => ({ item, ...itemStanding(item, flow) }));
  const tally = [...Map.groupBy(all, ({ state }) => state)].sort(([a], [b]) => a.localeCompare(b));
  const narrowed = tally.some(([state]) => state === only);
  const matches = (item: ItemReport) => `${item.name} ${item.title}`.toLowerCase().includes(words.toLowerCase());
  const shown = all.filter(({ item, state }) => (!narrowed || state === only) && matches(item));
  const at = shown.findIndex(({ item }) => item === selected);
  const move = (by: number) => {
    const next = shown[Math.max(0, at + by)];
    if (next) {
      onSelect(next.item);
    }
  };
  useKeys([
    { key: "j", does: "Next item", run: () => move(1) },
    { key: "k", does: "Previous item", run: () => move(-1) },
    { key: "/", does: "Filter the items", run: () => filter.current?.focus() },
  ]);
  useEffect(() => {
    current.current?.scrollIntoView({ block: "nearest" });
  }, [selected?.name]);
  return (
    <section className="panel live-items" aria-label="Items">
      <div className="live-head stack">
        <div className="live-meter" aria-hidden>
          {tally.map(([state, items]) => (
            <span key={state} data-tone={items[0]?.tone} style={{ flexGrow: items.length }} />
          ))}
        </div>
        <div className="live-attempts row wrap" role="group" aria-label="States">
          {tally.map(([state, items]) => (
            <button key={state} type="button" aria-pressed={state === only} onClick={() => setOnly(state === only ? "" : state)}>
              <span className="live-dot" data-tone={items[0]?.tone} />
              {items.length} {state.replace("_", " ")}
            </button>
          ))}
        </div>
        <input
          ref={filter}
          type="search"
          aria-label="Filter the items"
          placeholder="Filter"
          value={words}
          onChange={(event) => setWords(event.target.value)}
        />
      </div>
      <div className="live-item-list">
        {shown.map(({ item, state, tone }, i) => (
          <button
            key={item.name}
            ref={i === at ? current : undefined}
            type="button"
            className="live-item row"
            aria-pressed={i === at}
            tabIndex={i === Math.max(0, at) ? 0 : -1}
            title={item.title}
            onClick={() => onSelect(item)}
          >
            <span className="cut grow">{item.title}</span>
            <State state={state === "running" ? item.step : state} tone={tone} />
          </button>
        ))}
        {shown.length === 0 && <p className="live-none dim">No item matches.</p>}
      </div>
    </section>
  );
}

export function ItemBar({ item, flow }: { item: ItemReport; flow: Flow }) {
  return (
    <div className="live-head live-item-bar row wrap">
      <State {...itemStanding(item, flow)} />
      <h2 className="cut live-facts">{item.title}</h2>
      <Confirm label="Cancel item" Icon={CircleStop} danger deed={!item.ended && cancel(item.id, item.name)} />
      {item.ended && Boolean(item.paths?.length) && <ReviewLink id={item.id} />}
    </div>
  );
}
