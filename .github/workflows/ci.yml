name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  check:
    name: Node ${{ matrix.node }}
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        # The oldest that the package supports, and the image's.
        node: [20, 26]
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-node@v6
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      # The tests install their servers with it.
      - uses: mamba-org/setup-micromamba@v3
        with:
          init-shell: none
      - run: .ci/run

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    env:
      COMPOSE_FILE: deploy/compose.yaml
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: docker compose up --build --wait
      - name: Store a checkpoint, and read it from new containers
        run: |
          auth="Authorization: Bearer $(docker compose exec -T statekeel cat admin.token)"
          curl --fail-with-body -H "$auth" -X PUT 'http://127.0.0.1:8080/v1/kv/ci?seq=1' -d '{"state":1}'
          docker compose down
          docker compose up --wait
          curl --fail-with-body -H "$auth" http://127.0.0.1:8080/v1/kv/ci
      - if: failure()
        run: docker compose logs
