name: Book requests

on:
  issues:
    types: [opened]

permissions: {}

jobs:
  note:
    runs-on: ubuntu-latest
    steps:
      - run: echo "A reader asks for ${{ github.event.issue.title }}"
