import react from "@vitejs/plugin-react";
import { defineConfig, loadEnv } from "vite";

export default defineConfig(({ mode }) => {
  const { CYPHERFIX_URL: target = "http://127.0.0.1:8090" } = loadEnv(mode, ".", "CYPHERFIX_URL");
  return {
    plugins: [react()],
    build: {
      outDir: "../cypherfix/api/static",
      emptyOutDir: true,
      assetsInlineLimit: 0, // the content security policy allows no data: address
      chunkSizeWarningLimit: 1000, // one script for all views draws the first one sooner
      license: { fileName: "licenses.md" },
    },
    // The server refuses a request whose Origin is not its Host, so both are passed on.
    server: {
      host: "127.0.0.1",
      proxy: { "^/(api/|ws/|sign-in|health)": { target, ws: true, changeOrigin: false } },
    },
  };
});
