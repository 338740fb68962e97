name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    container:
      image: python:3.12-bookworm # Debian, for its Chromium; Ubuntu's is a snap
      options: --privileged # Ray's tests run in namespaces of their own, and skip without them
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the metrics diff reads the base commit
      - name: Trust the checkout, which the container's user does not own
        run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - name: Fail here if Ray's tests would skip
        run: unshare --map-root-user --net --pid --mount-proc --kill-child true
      - run: .ci/run
      - name: Show how the committed metrics change
        if: github.event_name == 'pull_request' && !cancelled()
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
        run: |
          echo "## Metrics against the base branch" >> "$GITHUB_STEP_SUMMARY"
          .venv/bin/dvc metrics diff "$BASE" HEAD --md --precision 3 >> "$GITHUB_STEP_SUMMARY"

  pages:
    # Turn Pages on, with GitHub Actions as its source, then set this repository variable.
    if: github.event_name == 'push' && vars.PUBLISH_PAGES == 'true'
    needs: check
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pages: write
      id-token: write
    concurrency: pages
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/upload-pages-artifact@v3
        with:
          path: reports
      - id: deploy
        uses: actions/deploy-pages@v4
