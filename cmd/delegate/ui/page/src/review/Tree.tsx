import { useVirtualizer } from "@tanstack/react-virtual";
import { ChevronDown, ChevronRight, File as FileIcon, FileMinus, FilePlus, MessageSquare } from "lucide-react";
import { memo, useEffect, useMemo, useRef, useState } from "react";
import { baseName, visible } from "../parts/format";
import { Size } from "./FileBar";
import type { File } from "./patch";

/** It keeps the order of the diff. A file's key is its number, since a path whose type changed comes twice. */
type Folder = Map<string | number, Folder | File>;

interface Entry {
  key: string;
  name: string;
  depth: number;
  file?: File;
}

function folderOf(files: File[]): Folder {
  const root: Folder = new Map();
  for (const [i, file] of files.entries()) {
    let folder = root;
    for (const name of file.path.split("/").slice(0, -1)) {
      const known = folder.get(name);
      const below: Folder = known instanceof Map ? known : new Map<string, File>();
      folder.set(name, below);
      folder = below;
    }
    folder.set(i, file);
  }
  return root;
}

function entriesOf(node: Folder | File, name: string, key: string, depth: number, shut: Set<string>): Entry[] {
  if (!(node instanceof Map)) {
    return [{ key, name: baseName(node.path), depth, file: node }];
  }
  const [only] = node;
  if (depth > 0 && node.size === 1 && only?.[1] instanceof Map) {
    return entriesOf(only[1], `${name}/${only[0]}`, key, depth, shut);
  }
  const open = shut.has(key) ? [] : [...node];
  const below = open.flatMap(([name, child]) => entriesOf(child, String(name), `${key}/${JSON.stringify(name)}`, depth + 1, shut));
  return [{ key, name, depth }, ...below];
}

const icons = { add: FilePlus, delete: FileMinus, modify: FileIcon };

interface Props {
  files: File[];
  /** How many notes each file has. */
  counts: Map<File, number>;
  current?: File;
  onPick: (file: File) => void;
}

export const Tree = memo(function Tree({ files, counts, current, onPick }: Props) {
  const [shut, setShut] = useState(new Set<string>());
  const entries = useMemo(() => {
    const side = (name: string, part: File[]) => (part.length > 0 ? entriesOf(folderOf(part), name, name, 0, shut) : []);
    return [...side("Tests", files.filter((file) => file.test)), ...side("Code", files.filter((file) => !file.test))];
  }, [files, shut]);
  const box = useRef<HTMLElement>(null);
  const list = useVirtualizer({ count: entries.length, getScrollElement: () => box.current, estimateSize: () => 24, overscan: 6 });
  const followed = useRef<File>(undefined);
  useEffect(() => {
    const at = current && current !== followed.current ? entries.findIndex((entry) => entry.file === current) : -1;
    followed.current = current;
    if (at >= 0) {
      list.scrollToIndex(at);
    }
  }, [current, entries, list]);
  const toggle = (key: string) => setShut(new Set(shut.has(key) ? [...shut].filter((other) => other !== key) : [...shut, key]));
  const draw = ({ key, name, depth, file }: Entry, top: number) => {
    const Icon = file ? icons[file.kind] : shut.has(key) ? ChevronRight : ChevronDown;
    return (
      <button
        key={key}
        type="button"
        className={depth === 0 ? "review-entry review-caption" : "review-entry"}
        style={{ top, paddingLeft: 4 + Math.min(depth, 8) * 10 }}
        title={visible(file?.path ?? name)}
        aria-current={file !== undefined && file === current}
        aria-expanded={file ? undefined : !shut.has(key)}
        onClick={() => (file ? onPick(file) : toggle(key))}
      >
        <Icon className="dim" />
        <span className={file ? "cut grow" : "cut grow dim"}>{visible(name)}</span>
        {file && counts.has(file) && <MessageSquare className="review-noted" role="img" aria-label="Has notes" />}
        {file && <Size {...file} />}
      </button>
    );
  };
  return (
    <nav ref={box} className="review-tree" aria-label="Files">
      <div style={{ height: list.getTotalSize() }}>
        {list.getVirtualItems().flatMap(({ index, start }) => entries.slice(index, index + 1).map((entry) => draw(entry, start)))}
      </div>
    </nav>
  );
});
