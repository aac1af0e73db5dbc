import { Screen } from "../parts/Screen";

export default function Review() {
  return <Screen title="Review" />;
}
