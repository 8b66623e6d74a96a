# reingest without a machine of its own. See docs/github-actions.md.
# Copy this to .github/workflows/reingest.yml in a private copy of reingest's repository.
name: reingest

on:
  schedule:
    - cron: "7,22,37,52 * * * *"
  workflow_dispatch:

permissions: {}

# One round at a time, and none is cut off in the middle of a recovery.
concurrency:
  group: reingest
  cancel-in-progress: false

env:
  REINGEST_REPO: SemiAnalysisAI/InferenceX
  REINGEST_BASE_BRANCH: main
  REINGEST_VERIFIED_UPSTREAM: ${{ vars.REINGEST_VERIFIED_UPSTREAM }}

jobs:
  # Reads upstream's tree, and executes none of it.
  fingerprint:
    name: Read upstream's fingerprint
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read # to check out reingest itself
    outputs:
      commit: ${{ steps.compute.outputs.commit }}
      fingerprint: ${{ steps.compute.outputs.fingerprint }}
      verified: ${{ steps.compute.outputs.verified == 'true' || endsWith(steps.lookup.outputs.cache-matched-key, '-success') }}
      failed: ${{ endsWith(steps.lookup.outputs.cache-matched-key, '-failure') }}
    steps:
      - name: Check out reingest
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - name: Install it
        run: pipx run uv==0.14.0 sync --locked --no-dev

      - name: Compute the fingerprint
        id: compute
        run: |
          git clone --quiet --bare --depth 1 --filter blob:none --branch "$REINGEST_BASE_BRANCH" \
            "$GITHUB_SERVER_URL/$REINGEST_REPO.git" "$RUNNER_TEMP/upstream"
          .venv/bin/reingest check fingerprint --git "$RUNNER_TEMP/upstream" --json >"$RUNNER_TEMP/result.json"
          jq -r '"commit=\(.commit)", "fingerprint=\(.fingerprint)", "verified=\(.verified)"' \
            "$RUNNER_TEMP/result.json" >>"$GITHUB_OUTPUT"

      # The result is the suffix of the newest matching key. The entry is never downloaded.
      - name: Look up the result of an earlier conformance check
        id: lookup
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: conformance-result
          key: conformance-${{ steps.compute.outputs.fingerprint }}-
          restore-keys: conformance-${{ steps.compute.outputs.fingerprint }}-
          lookup-only: true

  # Executes upstream's code. Never give this job a secret, an environment or a cache.
  conformance:
    name: Check conformance
    needs: fingerprint
    # A manual run repeats a check that failed.
    if: >-
      needs.fingerprint.outputs.verified == 'false' &&
      (needs.fingerprint.outputs.failed == 'false' || github.event_name == 'workflow_dispatch')
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read # to check out reingest itself
    outputs:
      outcome: ${{ steps.check.outcome }}
    steps:
      - name: Check out reingest
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - name: Install it and clone upstream, outside the runner's home directory
        env:
          UV_PROJECT_ENVIRONMENT: /srv/conformance/venv
        run: |
          sudo install -d -o "$USER" /srv/conformance
          pipx run uv==0.14.0 sync --locked --no-dev --no-editable --compile-bytecode \
            --python /usr/bin/python3.12
          git clone --quiet --bare --single-branch --branch "$REINGEST_BASE_BRANCH" \
            "$GITHUB_SERVER_URL/$REINGEST_REPO.git" /srv/conformance/upstream

      # Any process of the runner's user can obtain the token that writes caches, whatever
      # `permissions` says. So the check runs as a transient user, with no sudo, none of the job's
      # variables, a read-only file system and only a private loopback interface.
      - name: Run upstream's workflows against reingest
        id: check
        timeout-minutes: 30
        env:
          COMMIT: ${{ needs.fingerprint.outputs.commit }}
        run: |
          # The output must not be interpreted as commands to the runner.
          resume=$(openssl rand -hex 16)
          echo "::stop-commands::$resume"
          trap 'echo "::$resume::"' EXIT
          # git requires that the user owns the repository, so the unit copies it.
          sudo systemd-run --quiet --wait --pipe --collect \
            --property DynamicUser=yes --property PrivateNetwork=yes --property ProtectHome=yes \
            --setenv HOME=/tmp --setenv PATH=/srv/conformance/venv/bin:/usr/local/bin:/usr/bin \
            /bin/sh -c "cp -r /srv/conformance/upstream /tmp/upstream &&
              reingest check upstream --git /tmp/upstream --ref $COMMIT" </dev/null

  round:
    name: One round
    needs: [fingerprint, conformance]
    if: ${{ !cancelled() }} # scans continue under an unverified fingerprint
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    environment: reingest # holds the secrets
    permissions:
      contents: read # to check out reingest itself; all its work is done with REINGEST_TOKEN
    env:
      REINGEST_HOME: ${{ github.workspace }}/.home
    steps:
      - name: Check out reingest
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - name: Install it
        run: pipx run uv==0.14.0 sync --locked --no-dev --compile-bytecode

      # Only the outcome of the check's step is read, which the runner sets from its exit code.
      - name: Write the result of the conformance check
        id: result
        if: contains(fromJSON('["success", "failure"]'), needs.conformance.outputs.outcome)
        env:
          OUTCOME: ${{ needs.conformance.outputs.outcome }}
        run: echo "$OUTCOME" >conformance-result

      - name: Record it for later rounds
        if: steps.result.outcome == 'success'
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: conformance-result
          key: conformance-${{ needs.fingerprint.outputs.fingerprint }}-${{ github.run_id }}-${{ github.run_attempt }}-${{ needs.conformance.outputs.outcome }}

      # Never add .home/prefect: its database holds the secrets.
      - name: Restore the caches
        uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: |
            .home/cache
            .home/git
          key: reingest-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: reingest-

      - name: Run each flow once
        env:
          REINGEST_TOKEN: ${{ secrets.REINGEST_TOKEN }}
          REINGEST_APP_TOKEN: ${{ secrets.REINGEST_APP_TOKEN }}
          REINGEST_SLACK_WEBHOOK: ${{ secrets.REINGEST_SLACK_WEBHOOK }}
          REINGEST_HEARTBEAT_URL: ${{ secrets.REINGEST_HEARTBEAT_URL }}
          REINGEST_POST_ON_GITHUB: "true" # approvals come as comments
          REINGEST_VERIFIED_UPSTREAM: >-
            ${{ vars.REINGEST_VERIFIED_UPSTREAM }}
            ${{ (needs.fingerprint.outputs.verified == 'true' || needs.conformance.outputs.outcome == 'success') && needs.fingerprint.outputs.fingerprint || '' }}
        run: |
          # The output may quote a PR, which must not be taken for a command to the runner.
          resume=$(openssl rand -hex 16)
          echo "::stop-commands::$resume"
          trap 'echo "::$resume::"' EXIT
          .venv/bin/reingest setup </dev/null
          .venv/bin/reingest serve --once

      - name: Save the caches
        if: always() # also after a failure, or its notice would be sent again
        uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: |
            .home/cache
            .home/git
          key: reingest-${{ github.run_id }}-${{ github.run_attempt }}
