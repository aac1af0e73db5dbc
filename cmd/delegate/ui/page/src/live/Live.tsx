import { Screen } from "../parts/Screen";

export default function Live() {
  return <Screen title="Live" />;
}
