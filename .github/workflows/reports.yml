# Rebuilds the quick studies from params.yaml, and shows what that changes.
# To publish the pages, turn Pages on with GitHub Actions as its source, and set the repository
# variable PUBLISH_PAGES to true.
name: Reports

on:
  push:
    branches: [main, master]
  pull_request:

permissions:
  contents: read

jobs:
  regenerate:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0 # the comparison reads the base revision
      - id: python
        uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - id: cache
        uses: actions/cache@v6
        with:
          path: .venv
          key: venv-${{ runner.os }}-${{ steps.python.outputs.python-version }}-${{ hashFiles('requirements.*', 'pyproject.toml') }}
      - name: Install
        if: steps.cache.outputs.cache-hit != 'true'
        run: |
          if [[ -f requirements.lock ]]; then
            ./run install
          else
            python -m venv .venv
            .venv/bin/pip install --requirement requirements.txt
          fi
      - name: Regenerate the reports
        env:
          BASE: ${{ github.event.pull_request.base.sha || 'HEAD' }}
        run: .venv/bin/renata regenerate "$BASE"
      - name: Put the comparison in the summary
        if: ${{ !cancelled() && hashFiles('data/comparison/comparison.md') != '' }}
        run: cat data/comparison/comparison.md >> "$GITHUB_STEP_SUMMARY"
      - if: github.event_name == 'pull_request'
        uses: actions/upload-artifact@v7
        with:
          name: reports
          path: |
            reports
            data/comparison
      - if: github.event_name == 'push' && vars.PUBLISH_PAGES == 'true'
        uses: actions/upload-pages-artifact@v5
        with:
          path: reports

  publish:
    if: github.event_name == 'push' && vars.PUBLISH_PAGES == 'true'
    needs: regenerate
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    concurrency: pages
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - id: deploy
        uses: actions/deploy-pages@v5
