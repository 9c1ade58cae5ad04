"""The lockfiles of npm, pnpm and Yarn, read into one kind of graph."""
