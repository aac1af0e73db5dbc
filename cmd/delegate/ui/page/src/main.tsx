import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import "./base.css";
import "./parts/parts.css";
import { takeKey } from "./api/call";
import { followWhileShown } from "./api/feed";
import { queries } from "./api/hooks";
import { App } from "./App";

takeKey();
followWhileShown();
createRoot(document.getElementById("root") ?? document.body).render(
  <StrictMode>
    <QueryClientProvider client={queries}>
      <App />
    </QueryClientProvider>
  </StrictMode>,
);
