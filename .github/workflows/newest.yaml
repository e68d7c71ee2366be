# Tries the newest torch and transformers. If the tests pass, the run's artifact is a verified lock.
name: newest torch and transformers

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - name: Move the pins
        run: |
          sed -i -E 's/"(torch|transformers)==[^"]+"/"\1"/' pyproject.toml
          ./run lock --upgrade-package torch --upgrade-package transformers
          for name in torch transformers; do
            sed -i "s/\"$name\",/\"$(grep -o "^$name==[^ ]*" requirements.lock)\",/" pyproject.toml
          done
          rm -rf .venv
          git config --global --add safe.directory "$PWD"
          git -c user.name=ci -c user.email=ci@localhost commit -am "Move the lock" --allow-empty
      - run: bash .ci/run
      - uses: actions/upload-artifact@v4
        with:
          name: verified-lock
          path: |
            pyproject.toml
            requirements*
