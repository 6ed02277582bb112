name: Toolcontrol policy
"on":
  pull_request:
  push: {branches: [main]}
  schedule: [{cron: "17 6 * * *"}]
permissions: {contents: read}
env:
  TOOLCONTROL_URL: ${{ vars.TOOLCONTROL_URL }}
jobs:
  plan:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "${{ vars.TOOLCONTROL_CLIENT }}"
      - run: toolcontrol-client policy plan policy.yaml --prune
        env:
          TOOLCONTROL_TOKEN: ${{ secrets.TOOLCONTROL_READ_TOKEN }}
  apply:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    # Keeps the token that can change policy from other branches.
    environment: toolcontrol
    concurrency: toolcontrol
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "${{ vars.TOOLCONTROL_CLIENT }}"
      - run: toolcontrol-client policy apply policy.yaml --prune --comment "$COMMIT"
        env:
          TOOLCONTROL_TOKEN: ${{ secrets.TOOLCONTROL_TOKEN }}
          COMMIT: ${{ github.repository }}@${{ github.sha }}
  drift:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "${{ vars.TOOLCONTROL_CLIENT }}"
      - run: toolcontrol-client policy plan policy.yaml --prune --fail-on-drift
        env:
          TOOLCONTROL_TOKEN: ${{ secrets.TOOLCONTROL_READ_TOKEN }}
