import { Screen } from "../parts/Screen";

export default function Editor() {
  return <Screen title="Editor" />;
}
