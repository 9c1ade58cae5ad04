# Scans this repository every week, and opens a pull request for each fix that passes the gate.
# Copy it to .github/workflows/cypherfix.yml. CypherFix's docs/deploy.md has the other steps.
name: CypherFix

# Never add a trigger that a stranger can pull, such as pull_request_target: this job can push.
on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions: {}

concurrency: cypherfix

jobs:
  fix:
    name: Scan and fix
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: write  # to push cypherfix/* branches
      pull-requests: write  # to open their pull requests
    steps:
      - name: Set up the sandbox
        # Ubuntu 24.04 lets a program use user namespaces only if its AppArmor profile says so.
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap ripgrep
          echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' |
            sudo apparmor_parser --replace
          bwrap --unshare-all --ro-bind / / true

      - name: Install CypherFix
        env:
          SOURCE: ${{ vars.CYPHERFIX_SOURCE }}
        # Only the command goes on PATH, or its environment would be the one that tests run in.
        run: |
          : "${SOURCE:?set the repository variable CYPHERFIX_SOURCE to https://HOST/PATH.git@COMMIT}"
          python3 -m venv "$RUNNER_TEMP/cypherfix"
          "$RUNNER_TEMP/cypherfix/bin/pip" install --quiet "git+$SOURCE"
          sudo ln -s "$RUNNER_TEMP/cypherfix/bin/cypherfix" /usr/local/bin/

      - name: Fix
        env:
          # A pull request made with the job's own token starts no CI by itself.
          GITHUB_TOKEN: ${{ secrets.CYPHERFIX_TOKEN || github.token }}
        # CypherFix makes its own checkout. A public repository's log is public, so what was found
        # stays out of it.
        run: |
          status=0
          cypherfix run --repo "$GITHUB_REPOSITORY" --severity medium --sandbox bubblewrap --yes --json >result.json 2>progress.log || status=$?
          jq -r '.error // (.fixes[] | [.remediationId, .outcome, .prUrl] | @tsv)' result.json
          exit "$status"

      - name: Show the details
        if: ${{ !cancelled() && github.event.repository.private && hashFiles('progress.log') }}
        # They quote the repository, so the runner must take no line of them for a command.
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)"
          cat progress.log
          jq 'del(.fixes[]?.diff)' result.json
