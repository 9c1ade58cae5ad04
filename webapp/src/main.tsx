import "./theme.css";
import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { cache } from "./api/cache";
import { takePageKeyFromAddress } from "./api/pageKey";
import { App } from "./shell/App";
import { applyStoredTheme } from "./shell/theme";
import { GuardedRouter } from "./ui/Unsaved";

takePageKeyFromAddress();
applyStoredTheme();
createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <QueryClientProvider client={cache}>
      <GuardedRouter>
        <App />
      </GuardedRouter>
    </QueryClientProvider>
  </StrictMode>,
);
