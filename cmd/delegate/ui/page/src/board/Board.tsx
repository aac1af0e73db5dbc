import { Screen } from "../parts/Screen";

export default function Board() {
  return <Screen title="Board" />;
}
