import { useQuery } from "@tanstack/react-query";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ArrowDown } from "lucide-react";
import { memo, useEffect, useRef, useState, type KeyboardEvent, type MouseEvent } from "react";
import { call } from "../api/call";
import { useRead } from "../api/hooks";
import type { LiveLog } from "../api/types.gen";
import { Button } from "../parts/Button";
import { useKeys } from "../parts/keys";
import { Loaded } from "../parts/Loaded";
import { Problem } from "../parts/Notice";
import { Entry } from "./Entry";

/** The height that a page of the log is taken to have until it is seen. */
const guess = 1500;

const atEnd = ({ scrollTop, scrollHeight, clientHeight }: HTMLElement) => scrollHeight - scrollTop - clientHeight <= 8;

export function Transcript({ id, stderr, ended }: LiveLog & { ended: boolean }) {
  const extent = useRead("log_pages", { id, stderr }, { live: true });
  const none = ended ? `Nothing ${stderr ? "went to stderr" : "was logged"}.` : "Nothing yet.";
  return (
    <Loaded query={extent}>
      {({ pages }) => (pages === 0 ? <p className="live-none dim">{none}</p> : <Pages id={id} stderr={stderr} count={pages} />)}
    </Loaded>
  );
}

/** Holds only the pages that are in view, and stays at the end until the reader leaves it. */
function Pages({ id, stderr, count }: LiveLog & { count: number }) {
  const scroller = useRef<HTMLDivElement>(null);
  const content = useRef<HTMLDivElement>(null);
  const lastTop = useRef(0);
  const follows = useRef(true);
  const [away, setAway] = useState(false);
  const pages = useVirtualizer({
    count,
    getScrollElement: () => scroller.current,
    estimateSize: () => guess,
    initialOffset: () => (count - 1) * guess,
    overscan: 1,
  });
  const follow = (on: boolean) => {
    follows.current = on;
    setAway(!on);
  };
  const jump = (toEnd: boolean) => {
    follow(toEnd);
    scroller.current?.scrollTo({ top: toEnd ? scroller.current.scrollHeight : 0 });
  };
  useEffect(() => {
    const watcher = new ResizeObserver(() => {
      const element = scroller.current;
      if (element && follows.current) {
        element.scrollTop = element.scrollHeight;
        lastTop.current = element.scrollTop;
      } else if (element) {
        setAway(!atEnd(element));
      }
    });
    [scroller.current, content.current].forEach((element) => element && watcher.observe(element));
    return () => watcher.disconnect();
  }, []);
  useKeys([
    { key: "g", does: "Start of the log", run: () => jump(false) },
    { key: "G", does: "End of the log, and follow it", run: () => jump(true) },
  ]);
  const onScroll = (element: HTMLElement) => {
    if (atEnd(element)) {
      follow(true);
    } else if (element.scrollTop < lastTop.current) {
      follow(false);
    }
    lastTop.current = element.scrollTop;
  };
  // What is unfolded must not be pushed out of view.
  const onClick = ({ target }: MouseEvent) => {
    if (target instanceof Element && target.closest("summary")) {
      follows.current = false;
    }
  };
  // The browser would glide there, and each page that it passed would stop it.
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Home" || event.key === "End") {
      event.preventDefault();
      jump(event.key === "End");
    }
  };
  const inView = pages.getVirtualItems();
  return (
    <div className="live-scroll">
      <div
        ref={scroller}
        className="live-log"
        role="region"
        aria-label={stderr ? "Stderr" : "Transcript"}
        tabIndex={0}
        onScroll={(event) => onScroll(event.currentTarget)}
        onKeyDown={onKeyDown}
        onClick={onClick}
      >
        <div ref={content} className="live-pages" style={{ height: pages.getTotalSize() }}>
          {inView.map(({ index, start, size }) => (
            <div key={index} className="live-page" style={{ top: start }}>
              <Page id={id} stderr={stderr} page={index} height={size} scrolling={pages.isScrolling} measure={pages.measureElement} />
            </div>
          ))}
        </div>
      </div>
      {away && (
        <Button className="live-end" Icon={ArrowDown} hint="G" onClick={() => jump(true)}>
          To the end
        </Button>
      )}
    </div>
  );
}

interface PageProps extends LiveLog {
  page: number;
  height: number;
  scrolling: boolean;
  measure: (element: HTMLElement | null) => void;
}

const Page = memo(function Page({ height, scrolling, measure, ...place }: PageProps) {
  // A page is forgotten once out of view, and read again only while it can still grow.
  const { data, error } = useQuery({
    queryKey: ["log_page", place],
    queryFn: async ({ signal }) => {
      // A drag of the scrollbar passes several pages in each frame, and asking for them all would slow it.
      if (scrolling) {
        await new Promise((done) => setTimeout(done, 40));
        signal.throwIfAborted();
      }
      return call("log_page", place, signal);
    },
    meta: { live: true },
    staleTime: (query) => (query.state.data?.whole ? "static" : 0),
    gcTime: 0,
  });
  return data ? (
    <div key="read" ref={measure} data-index={place.page}>
      {data.entries?.map((entry, i) => (
        <Entry key={i} entry={entry} />
      ))}
    </div>
  ) : (
    <div className="live-unread" style={{ height }} aria-busy={!error}>
      <Problem error={error} />
    </div>
  );
});
