import { Screen } from "../parts/Screen";

export default function Usage() {
  return <Screen title="Usage" />;
}
