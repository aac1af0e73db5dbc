import { MessageSquarePlus } from "lucide-react";
import { Button } from "../parts/Button";
import { baseName, visible } from "../parts/format";
import type { File } from "./patch";

export function Size({ added, removed }: { added: number; removed: number }) {
  return (
    <span className="review-size number">
      {added > 0 && <ins>+{added.toLocaleString("en")}</ins>}
      {removed > 0 && <del>−{removed.toLocaleString("en")}</del>}
    </span>
  );
}

export function FileBar({ file, onComment }: { file: File; onComment?: (file: File) => void }) {
  const path = visible(file.path);
  const name = baseName(path);
  return (
    <div className="review-file row">
      <h3 className="mono cut" title={path}>
        <span className="dim">{path.slice(0, -name.length)}</span>
        {name}
      </h3>
      <span className="dim grow">{visible(file.notes.join(", "))}</span>
      <Size {...file} />
      {onComment && <Button look="quiet" Icon={MessageSquarePlus} aria-label="Comment on the file" onClick={() => onComment(file)} />}
    </div>
  );
}
