import { ShieldCheck } from "lucide-react";
import { useChange } from "../api/hooks";
import type { BoardUntrusted } from "../api/types.gen";
import { Button } from "../parts/Button";
import { Notice, Problem } from "../parts/Notice";

/** Shows all that a config would do, and trusts exactly that. */
export function Trust({ repo, config }: { repo: string; config: BoardUntrusted }) {
  const trust = useChange("trustConfig");
  const agree = () => trust.mutate({ repo, digest: config.digest });
  return (
    <>
      <Notice tone="warn">
        <pre className="prose">{config.account}</pre>
      </Notice>
      <Problem error={trust.error} />
      {config.may_trust ? (
        <div className="row wrap">
          {/* A new button for new content, which takes no key that was meant for the old. */}
          <Button key={config.digest} Icon={ShieldCheck} busy={trust.isPending} onClick={agree}>
            Trust this config
          </Button>
          <span className="dim">Work cannot start here until you do.</span>
        </div>
      ) : (
        <p>
          This page was started by an agent, which may not trust a config. Run <code>delegate config trust</code> in your checkout.
        </p>
      )}
    </>
  );
}
