import { useVirtualizer } from "@tanstack/react-virtual";
import { ChevronDown, ChevronRight, File as FileIcon, FileMinus, FilePlus, MessageSquare } from "lucide-react";
import { memo, useEffect, useMemo, useRef, useState } from "react";
import { baseName } from "../parts/format";
import { Size } from "./FileBar";
import { visible, type File } from "./patch";

interface Folder {
  folders: Map<string, Folder>;
  files: File[];
}

interface Entry {
  key: string;
  name: string;
  depth: number;
  file?: File;
}

function folderOf(files: File[]): Folder {
  const root: Folder = { folders: new Map(), files: [] };
  for (const file of files) {
    let folder = root;
    for (const name of file.path.split("/").slice(0, -1)) {
      const below = folder.folders.get(name) ?? { folders: new Map<string, Folder>(), files: [] };
      folder.folders.set(name, below);
      folder = below;
    }
    folder.files.push(file);
  }
  return root;
}

function entriesOf(folder: Folder, name: string, key: string, depth: number, shut: Set<string>): Entry[] {
  const [only] = folder.folders;
  if (depth > 0 && only && folder.folders.size === 1 && folder.files.length === 0) {
    return entriesOf(only[1], `${name}/${only[0]}`, key, depth, shut);
  } else if (shut.has(key)) {
    return [{ key, name, depth }];
  }
  return [
    { key, name, depth },
    ...[...folder.folders].flatMap(([name, below]) => entriesOf(below, name, `${key}/${name}`, depth + 1, shut)),
    ...folder.files.map((file, i) => ({ key: `${key} ${i}`, name: baseName(file.path), depth: depth + 1, file })),
  ];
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
